import { FileSearch, FlaskConical, LoaderCircle, Upload } from "lucide-react";
import { useCallback, useState } from "react";
import { answer, api, messageOf } from "../api/client";
import type { Reading } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { Rows } from "../dock/Preview";
import type { FlowNode } from "../flow/draft";
import { applyReading, decoderOf, streamerOf } from "../flow/reading";
import { draftBody, edit, select, useCatalog, useEditor, type Editor } from "../store/editor";
import { uploadOf } from "../store/testRun";
import { base64 } from "../ui/base64";
import { Dialog } from "../ui/Dialog";
import { bytes, label, plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { useSettled } from "../ui/useSettled";
import { maxSampleBytes } from "./UploadChoice";

/** Without a file, the sample is the first that the flow would take. */
interface Question {
  file?: File;
  encoding: string;
}

async function ask(editor: Editor, key: string, { file, encoding }: Question, signal: AbortSignal) {
  const state = editor.getState();
  const node = state.line.present.nodes.find((other) => other.key === key);
  const sample = file
    ? { File: { Name: file.name, Content: await base64(file.slice(0, maxSampleBytes)) } }
    : { Node: node && streamerOf(state.line.present, node)?.id, Upload: uploadOf(state) };
  const body = { ...draftBody(editor), ...sample, Encoding: encoding.trim() };
  return answer(api.POST("/api/sample", { body, signal })).catch((cause: unknown) => {
    const cut = file && file.size > maxSampleBytes ? ` (only its first ${bytes(maxSampleBytes)} were sent)` : "";
    throw new Error(messageOf(cause) + cut, { cause });
  });
}

function Findings({ reading: { Name, Format, Settings, Encoding, Tables, Rejected } }: { reading: Reading }) {
  const settings = Object.entries(Settings).map(([name, value]) => `${label(name)} ${JSON.stringify(value)}`);
  return (
    <>
      <p className="wrapped">
        <strong>{Name}</strong> is {Format}. <span className="muted">{[Encoding, ...settings].join(" · ")}</span>
      </p>
      {Rejected[0] && (
        <Notice tone="warning">
          Line {Rejected[0].Line} does not fit: {Rejected[0].Reason}
        </Notice>
      )}
      <div className="card listing scroll">
        {Tables.map((table, index) => (
          <Rows key={index} table={{ ...table, Name: table.Name || Name }} titled={Tables.length > 1} />
        ))}
      </div>
    </>
  );
}

function SampleDialog({ node, onClose }: { node: FlowNode; onClose: () => void }) {
  const editor = useEditor();
  const catalog = useCatalog();
  const [question, setQuestion] = useState<Question>();
  const [typed, setTyped] = useState(true);
  const asked = useSettled(question);
  const load = useCallback(
    async (signal: AbortSignal) => {
      if (!asked) return undefined;
      return ask(editor, node.key, asked, signal).then(
        (reading) => ({ asked, reading, error: undefined }),
        (error: unknown) => ({ asked, reading: undefined, error: messageOf(error) }),
      );
    },
    [editor, node.key, asked],
  );
  const latest = useLoaded(load).value;
  const { reading, error } = latest && latest.asked === question ? latest : {};
  const apply = (found: Reading) => {
    edit(editor, (draft) => applyReading(catalog, draft, node, typed ? found : { ...found, Columns: [] }));
    select(editor, [(decoderOf(catalog, editor.getState().line.present, node) ?? node).key]);
    onClose();
  };
  const actions = reading && (
    <>
      {reading.Columns.length > 0 && (
        <label className="row grow">
          <input type="checkbox" checked={typed} onChange={() => setTyped(!typed)} />
          Set the types of {plural(reading.Columns.length, "column")}, as shown
        </label>
      )}
      <button className="primary" onClick={() => apply(reading)}>
        Use {reading.Type}
      </button>
    </>
  );
  return (
    <Dialog title="Set up from a sample" onClose={onClose} actions={actions} wide>
      <div className="row wraps">
        <label className="button">
          <Upload /> Choose a file
          <input
            type="file"
            className="unseen"
            onChange={({ target }) => target.files?.[0] && setQuestion({ file: target.files[0], encoding: "" })}
          />
        </label>
        <button onClick={() => setQuestion({ encoding: "" })}>
          <FlaskConical /> Take the flow's first file
        </button>
        {question && (
          <input
            className="encoding"
            aria-label="Encoding of the sample"
            placeholder="Another encoding"
            value={question.encoding}
            onChange={({ target }) => setQuestion({ ...question, encoding: target.value })}
          />
        )}
      </div>
      {!question && (
        <p className="muted">flowrun finds the file's decoder, its encoding and the types of its columns.</p>
      )}
      {question && !reading && !error && (
        <div className="empty">
          <LoaderCircle className="spin" />
        </div>
      )}
      {error && <Notice tone="error">{error}</Notice>}
      {reading && <Findings reading={reading} />}
    </Dialog>
  );
}

export function SampleButton({ node }: { node: FlowNode }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button onClick={() => setOpen(true)}>
        <FileSearch /> Set up from a sample
      </button>
      {open && <SampleDialog node={node} onClose={() => setOpen(false)} />}
    </>
  );
}
