import { Upload } from "lucide-react";
import { answer, api } from "../api/client";
import { useStatus } from "../api/live";
import type { FlowNode } from "../flow/draft";
import { useUnsaved } from "../route";
import { useEditor, useEditorState, type Editor } from "../store/editor";
import { testRun } from "../store/testRun";
import { base64 } from "../ui/base64";
import { Dialog } from "../ui/Dialog";
import { bytes } from "../ui/format";
import { Notice } from "../ui/Notice";
import { attempt, toast } from "../ui/toast";

export const maxSampleBytes = 4 << 20;

async function test(editor: Editor, node: FlowNode, file: File) {
  if (file.size > maxSampleBytes) throw new Error(`A test run takes a file of at most ${bytes(maxSampleBytes)}.`);
  editor.setState({ sample: { Node: node.id, Name: file.name, Content: await base64(file) } });
  await testRun(editor);
}

async function upload(editor: Editor, node: FlowNode, file: File) {
  toast("info", `Sending ${file.name}…`);
  const run = await answer(
    api.POST("/api/flows/{id}/upload", {
      params: { path: { id: editor.getState().id }, query: { name: file.name, node: node.id } },
      headers: { "Content-Type": "application/octet-stream" },
      body: file.name,
      bodySerializer: () => file,
    }),
  );
  if (run.Files === 0 && run.Skipped > 0) toast("info", `${file.name} was taken before, so nothing was done.`);
  else toast("success", `${file.name} has been committed.`);
}

export function UploadButton({ node }: { node: FlowNode }) {
  const editor = useEditor();
  return (
    <label className="button">
      <Upload /> Choose a file, or drop one on the node
      <input
        type="file"
        className="unseen"
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) editor.setState({ offered: { node, file } });
          target.value = "";
        }}
      />
    </label>
  );
}

/** Asks whether a file that was given to an Upload node is a sample or the real thing. */
export function UploadChoice() {
  const editor = useEditor();
  const offered = useEditorState((state) => state.offered);
  const status = useStatus(useEditorState((state) => state.id));
  const unsaved = useUnsaved();
  if (!offered) return null;
  const { node, file } = offered;
  const close = () => editor.setState({ offered: undefined });
  const choose = (action: typeof test) => () => {
    close();
    attempt(action(editor, node, file));
  };
  const ready = !unsaved && status?.Uploads.includes(node.id) && !status.Paused && !status.Stale;
  const actions = (
    <>
      <button onClick={choose(test)}>Test with it</button>
      <button className="primary" disabled={!ready} onClick={choose(upload)}>
        Run the flow on it
      </button>
    </>
  );
  return (
    <Dialog title={`Send a file to “${node.id}”`} onClose={close} actions={actions}>
      <p className="wrapped">
        <strong>{file.name}</strong> <span className="muted">· {bytes(file.size)}</span>
      </p>
      <p className="muted">A test shows its rows and commits nothing. A run writes its outputs.</p>
      {!ready && <Notice tone="info">For a run, save the flow without problems and switch it on.</Notice>}
    </Dialog>
  );
}
