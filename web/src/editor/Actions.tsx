import { FlaskConical, Play, Square } from "lucide-react";
import { useState } from "react";
import { answer, api } from "../api/client";
import { useFileStatus, useStatus } from "../api/live";
import { useUnsaved } from "../route";
import { useEditor, useEditorState } from "../store/editor";
import { runNow } from "../store/running";
import { save } from "../store/saving";
import { testRun } from "../store/testRun";
import { singleClick } from "../ui/clicks";
import { attempt } from "../ui/toast";

function Stop({ id, abort }: { id: string; abort: boolean }) {
  return (
    <button
      className="danger"
      title={abort ? "Roll back the current file" : "Stop once the current file has committed"}
      onClick={singleClick(() =>
        answer(api.POST("/api/flows/{id}/stop", { params: { path: { id }, query: { abort } } })),
      )}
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
  const gone = !useFileStatus(useEditorState((state) => state.file));
  const saved = !unsaved && !gone;
  const [starting, setStarting] = useState(false);
  const run = () => {
    setStarting(true);
    return runNow(editor).finally(() => setStarting(false));
  };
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
        <button disabled={saving || starting || gone} onClick={singleClick(run)}>
          <Play /> {unsaved ? "Save and run" : "Run now"}
        </button>
      )}
      <button className="primary save" disabled={saved || saving} onClick={() => attempt(save(editor))}>
        {saved ? "Saved" : "Save"}
      </button>
    </>
  );
}
