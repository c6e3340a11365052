import { useFileStatus, useStatus } from "../api/live";
import { writeDraft } from "../flow/draft";
import { FileMenu, type OpenDraft } from "../list/FileMenu";
import { OnSwitch } from "../list/FlowState";
import { useEditor, useEditorState } from "../store/editor";
import { putInUse } from "../store/running";
import { saveChanges } from "../store/saving";

/** The open flow's menu and switch, which take its unsaved changes into account. */
export function FileControls() {
  const editor = useEditor();
  const file = useEditorState((state) => state.file);
  const status = useStatus(useEditorState((state) => state.id));
  const draft: OpenDraft = {
    asOriginal() {
      const { line, saved } = editor.getState();
      return { flow: writeDraft(line.present, saved.draft), revision: saved.revision };
    },
    saveChanges: () => saveChanges(editor),
  };
  return (
    <>
      <FileMenu file={file} status={useFileStatus(file)} draft={draft} />
      {status && <OnSwitch status={status} prepare={() => putInUse(editor)} />}
    </>
  );
}
