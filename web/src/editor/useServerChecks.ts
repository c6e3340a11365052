import { useEffect } from "react";
import { answer, api, messageOf } from "../api/client";
import { useFileStatus, useLive } from "../api/live";
import { writeLogic } from "../flow/draft";
import { draftBody, useDraft, useEditor, useEditorState, type Editor } from "../store/editor";
import { catchUp } from "../store/saving";
import { attempt, toast } from "../ui/toast";
import { useSettled } from "../ui/useSettled";

export function check(editor: Editor, signal: AbortSignal) {
  const draft = editor.getState().line.present;
  answer(api.POST("/api/validate", { body: draftBody(editor), signal })).then(
    (result) => editor.setState({ checked: { draft, result } }),
    (error: unknown) => signal.aborted || toast("error", messageOf(error)),
  );
}

/** Has the engine check the draft after each change, and follows changes to the file. */
export function useServerChecks() {
  const editor = useEditor();
  const contacts = useLive((live) => live.contacts);
  const logic = useSettled(JSON.stringify(writeLogic(useDraft())));
  useEffect(() => {
    const control = new AbortController();
    check(editor, control.signal);
    return () => control.abort();
  }, [editor, logic, contacts]);

  // Saving may store secrets.
  const savedRevision = useEditorState((state) => state.saved.revision);
  useEffect(() => {
    attempt(answer(api.GET("/api/server")).then(({ Secrets }) => editor.setState({ secrets: Secrets })));
  }, [editor, savedRevision]);

  const revision = useFileStatus(useEditorState((state) => state.file))?.Revision;
  const behind = useEditorState(
    (state) => !state.saving && (state.conflict?.theirs ?? state.saved).revision !== revision,
  );
  useEffect(() => {
    if (behind && revision !== undefined) attempt(catchUp(editor));
  }, [editor, behind, revision, contacts]);
}
