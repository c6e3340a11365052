import { FlaskConical, Play, Square } from "lucide-react";
import { answer, api, ofFlow } from "../api/client";
import { useStatus } from "../api/live";
import { useUnsaved } from "../route";
import { isDirty, useEditor, useEditorState, type Editor } from "../store/editor";
import { loadFile, save } from "../store/saving";
import { testRun } from "../store/testRun";
import { attempt } from "../ui/toast";

async function runNow(editor: Editor) {
  if (isDirty(editor.getState()) && !(await save(editor))) return;
  const { id } = editor.getState();
  if ((await loadFile(id)).Status.Problems.some((problem) => !problem.Warning)) {
    editor.setState({ dock: "problems" });
    throw new Error("This flow cannot run until its problems are fixed.");
  }
  await answer(api.POST("/api/flows/{id}/run", ofFlow(id)));
}

function Stop({ id, abort }: { id: string; abort: boolean }) {
  return (
    <button
      className="danger"
      title={abort ? "Roll back the current file" : "Stop once the current file has committed"}
      onClick={() => attempt(answer(api.POST("/api/flows/{id}/stop", { params: { path: { id }, query: { abort } } })))}
    >
      <Square /> {abort ? "Stop at once" : "Stop"}
    </button>
  );
}

export function Actions({ editing }: { editing: boolean }) {
  const editor = useEditor();
  const id = useEditorState((state) => state.id);
  const saving = useEditorState((state) => state.saving);
  const status = useStatus(id);
  const unsaved = useUnsaved();
  return (
    <>
      {editing && (
        <button title="Try the draft on a few files. Nothing is committed." onClick={() => attempt(testRun(editor))}>
          <FlaskConical /> Test run
        </button>
      )}
      {status?.State === "running" ? (
        <Stop id={id} abort={status.Stopping} />
      ) : (
        <button disabled={saving} onClick={() => attempt(runNow(editor))}>
          <Play /> {unsaved ? "Save and run" : "Run now"}
        </button>
      )}
      <button className="primary save" disabled={!unsaved || saving} onClick={() => attempt(save(editor))}>
        {unsaved ? "Save" : "Saved"}
      </button>
    </>
  );
}
