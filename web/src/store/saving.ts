// Keeps the draft and the flow's file in step.

import { answer, api, ofFlow, Refusal } from "../api/client";
import type { FlowFile } from "../api/types";
import { readDraft, writeDraft, type Draft } from "../flow/draft";
import { parseJson } from "../flow/json";
import { placed } from "../flow/layout";
import { record } from "../flow/undo";
import { isDirty, type Editor } from "./editor";

const asFile = (text: string) => parseJson(text) as FlowFile;

export const loadFile = (id: string) =>
  answer(api.GET("/api/flows/{id}", { ...ofFlow(id), parseAs: "text" })).then(asFile);

const readFile = (editor: Editor) => loadFile(editor.getState().id);

function savedState(editor: Editor, file: FlowFile, earlier: Draft) {
  if (!file.Flow) throw new Error(`${file.Id}.json has a mistake that only a text editor can mend.`);
  return { draft: placed(editor.getState().catalog, readDraft(file.Flow, earlier)), revision: file.Revision };
}

/** Saves the draft, and reports whether it did. */
export async function save(editor: Editor, revision = editor.getState().saved.revision): Promise<boolean> {
  const { id, line, saved: before, saving } = editor.getState();
  if (saving) return false;
  editor.setState({ saving: true });
  try {
    const Flow = writeDraft(line.present, before.draft);
    // With a Name, the flow keeps its state when someone renames the file.
    if (!Flow.Name?.trim()) Flow.Name = id.replace(/\.jsonc$/, "");
    const request = api.PUT("/api/flows/{id}", { ...ofFlow(id), body: { Revision: revision, Flow }, parseAs: "text" });
    const saved = savedState(editor, asFile(await answer(request)), line.present);
    // The answer takes the draft's place, so that a password which was typed is gone from the page.
    editor.setState(({ line: now }) => ({
      saved,
      conflict: undefined,
      line: now.present === line.present ? { ...now, present: saved.draft, topic: undefined } : now,
    }));
    return true;
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409) || revision !== before.revision) throw error;
    editor.setState({ conflict: "refused" });
    return false;
  } finally {
    editor.setState({ saving: false });
  }
}

export const overwrite = async (editor: Editor) => save(editor, (await readFile(editor)).Revision);

function adopt(editor: Editor, file: FlowFile) {
  const { line } = editor.getState();
  const saved = savedState(editor, file, line.present);
  editor.setState({ saved, line: record(line, saved.draft), conflict: undefined });
}

/** Takes the file as it now is. Undo brings the draft back. */
export const reload = async (editor: Editor) => adopt(editor, await readFile(editor));

/** Follows a change that someone else has made, unless that would cost unsaved work. */
export async function catchUp(editor: Editor) {
  const { saved } = editor.getState();
  const file = await readFile(editor);
  const now = editor.getState();
  if (now.saving || now.saved !== saved || file.Revision === saved.revision) return;
  if (isDirty(now)) editor.setState({ conflict: now.conflict ?? "noticed" });
  else adopt(editor, file);
}
