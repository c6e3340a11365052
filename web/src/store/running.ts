// Setting the open flow going. What runs is always what the canvas shows.

import { answer, api } from "../api/client";
import { isDirty, type Editor } from "./editor";
import { loadFile, saveChanges } from "./saving";

/** Saves the draft, and reports whether it did. Throws if an older version would run in its place. */
export async function putInUse(editor: Editor): Promise<boolean> {
  if (!(await saveChanges(editor))) return false;
  const { Status } = await loadFile(editor.getState().id);
  if (Status.Problems.some((problem) => !problem.Warning)) {
    editor.setState({ dock: "problems" });
    throw new Error("This flow cannot run until its problems are fixed.");
  }
  return true;
}

export async function runNow(editor: Editor) {
  const saves = isDirty(editor.getState());
  if (!(await putInUse(editor))) return;
  const { id, saved } = editor.getState();
  const query = { saved: saves ? saved.revision : undefined };
  await answer(api.POST("/api/flows/{id}/run", { params: { path: { id }, query } }));
}
