import { useStatus } from "../api/live";
import { useEditor, useEditorState } from "../store/editor";
import { overwrite, reload } from "../store/saving";
import { Dialog } from "../ui/Dialog";
import { attempt } from "../ui/toast";

/** Tells of a change that someone else has made to the file. */
export function Conflict() {
  const editor = useEditor();
  const id = useEditorState((state) => state.id);
  const conflict = useEditorState((state) => state.conflict);
  if (!useStatus(id)) return <p className="banner warning">{id}.json is no longer in the flow folder.</p>;
  if (!conflict) return null;
  const loadTheirs = (
    <button className="primary" onClick={() => attempt(reload(editor))}>
      Load their version
    </button>
  );
  if (conflict === "noticed") {
    return (
      <p className="banner warning" role="status">
        Someone else has changed {id}.json while you were editing. {loadTheirs}
      </p>
    );
  }
  const actions = (
    <>
      <button className="danger" onClick={() => attempt(overwrite(editor))}>
        Replace it with mine
      </button>
      {loadTheirs}
    </>
  );
  return (
    <Dialog
      title="Someone else changed this flow"
      onClose={() => editor.setState({ conflict: "noticed" })}
      actions={actions}
    >
      <p>Your changes are not saved, because {id}.json has changed since you opened it.</p>
      <p className="muted">If you load their version, Undo brings yours back.</p>
    </Dialog>
  );
}
