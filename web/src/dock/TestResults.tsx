import { FlaskConical, LoaderCircle } from "lucide-react";
import { useState } from "react";
import type { TestResult } from "../api/types";
import { typeOf } from "../flow/catalog";
import { wireKey, writeLogic } from "../flow/draft";
import { hasLocation } from "../forms/arrange";
import { Problems } from "../forms/Problems";
import { select, useCatalog, useDraft, useEditor, useEditorState, type EditorState } from "../store/editor";
import { tally, testRun } from "../store/testRun";
import { duration } from "../ui/format";
import { Notice } from "../ui/Notice";
import { attempt } from "../ui/toast";
import { Preview } from "./Preview";

function Effects({ result }: { result: TestResult }) {
  const lines = [...result.Plans.map((plan) => ({ ...plan, Level: "INFO" })), ...result.Log];
  if (lines.length === 0) return <p className="empty">A real run would have done nothing.</p>;
  return (
    <table aria-label="What a run would do">
      <tbody>
        {lines.map((line, index) => (
          <tr key={index}>
            <td className="muted">{line.Node}</td>
            <td className={`fill wrapped ${{ WARN: "toned warning", ERROR: "toned error" }[line.Level] ?? ""}`}>
              {line.Text}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Wires({ draft, result }: NonNullable<EditorState["tested"]>) {
  const editor = useEditor();
  const selection = useEditorState((state) => state.selection);
  const [wantsEffects, setWantsEffects] = useState(false);
  const ids = new Map(draft.nodes.map((node) => [node.key, node.id]));
  const wires = draft.wires.flatMap((wire, index) => {
    const preview = result.Wires[index];
    const name = `${ids.get(wire.from)}${wire.pin === "Output" ? "" : `.${wire.pin}`} → ${ids.get(wire.to)}`;
    return preview ? [{ key: wireKey(wire), from: wire.from, name, preview }] : [];
  });
  const fallback =
    wires.find(({ from, preview }) => selection.has(from) && preview.Values > 0) ??
    wires.findLast(({ preview }) => preview.Tables.length > 0) ??
    wires.findLast(({ preview }) => preview.Files.length > 0);
  const shown = wires.find(({ key }) => selection.has(key)) ?? (wantsEffects ? undefined : fallback);
  const show = (key?: string) => {
    setWantsEffects(key === undefined);
    select(editor, key === undefined ? [] : [key]);
  };
  return (
    <div className="split">
      <nav className="scroll" aria-label="Wires">
        {wires.map(({ key, name, preview }) => (
          <button key={key} className="item" aria-current={key === shown?.key} onClick={() => show(key)}>
            <span className="clipped">{name}</span> <span className="muted end">{tally(preview)}</span>
          </button>
        ))}
        <button className="item" aria-current={!shown} onClick={() => show()}>
          What a run would do
        </button>
      </nav>
      <div className="scroll">{shown ? <Preview preview={shown.preview} /> : <Effects result={result} />}</div>
    </div>
  );
}

export function TestResults() {
  const editor = useEditor();
  const tested = useEditorState((state) => state.tested);
  const testing = useEditorState((state) => state.testing);
  const includeTaken = useEditorState((state) => state.includeTaken);
  const draft = useDraft();
  const catalog = useCatalog();
  if (!tested) {
    return (
      <div className="test empty">
        {testing ? <LoaderCircle className="spin" /> : <FlaskConical />}
        {testing ? "Testing…" : "A test run shows the files and rows on each wire, and commits nothing."}
        <button onClick={() => (testing ? testing.abort() : attempt(testRun(editor)))}>
          {testing ? "Cancel" : "Start one"}
        </button>
      </div>
    );
  }
  const { result } = tested;
  const errors = result.Problems.filter((problem) => !problem.Warning);
  const outdated = JSON.stringify(writeLogic(draft)) !== JSON.stringify(writeLogic(tested.draft));
  const sources = tested.draft.nodes.filter((node) => hasLocation(typeOf(catalog, node)?.Settings ?? []));
  const taken = result.Wires.filter((_, index) => {
    const wire = tested.draft.wires[index];
    return wire?.pin === "Output" && sources.some(({ key }) => key === wire.from);
  });
  const cameUpEmpty = !result.Error && taken.length > 0 && taken.every((wire) => wire.Values === 0);
  const toggleTaken = () => {
    editor.setState({ includeTaken: !includeTaken });
    attempt(testRun(editor));
  };
  return (
    <div className="test">
      {(errors.length > 0 || result.Error) && (
        <div className="failure scroll stack">
          {errors.length > 0 ? <Problems problems={errors} withPlace /> : <Notice tone="error">{result.Error}</Notice>}
        </div>
      )}
      {cameUpEmpty && (
        <div className="failure">
          <Notice tone="info">
            No file was waiting. If this flow is switched on, it may have taken them all: pause it until one arrives.
          </Notice>
        </div>
      )}
      {result.Wires.length > 0 && <Wires {...tested} />}
      <footer className="row muted">
        <span className="clipped">
          Tested{result.Truncated && " on the first files"} in {duration(result.Milliseconds)}. Nothing was committed.
          {outdated && " The flow has changed since."}
        </span>
        <label className="row end">
          <input type="checkbox" checked={includeTaken} onChange={toggleTaken} /> Include files taken before
        </label>
      </footer>
    </div>
  );
}
