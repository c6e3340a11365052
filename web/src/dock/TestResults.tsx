import { FlaskConical, LoaderCircle } from "lucide-react";
import { useState } from "react";
import type { TestResult } from "../api/types";
import { typeOf } from "../flow/catalog";
import { hasLocation } from "../forms/arrange";
import { Problems } from "../forms/Problems";
import { select, useCatalog, useEditor, useEditorState, type EditorState } from "../store/editor";
import { isAsTested, passagesOf, tally, tellingPassage, testRun, type Passage } from "../store/testRun";
import { duration } from "../ui/format";
import { Notice } from "../ui/Notice";
import { reveal } from "../ui/reveal";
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

const titleOf = ({ from, pin, to }: Passage) =>
  `${from.id}${pin === "Output" ? "" : `.${pin}`}${to ? ` → ${to.id}` : ""}`;

function Passages({ tested }: { tested: NonNullable<EditorState["tested"]> }) {
  const editor = useEditor();
  const selection = useEditorState((state) => state.selection);
  // What has no wire cannot be selected on the canvas, so it is shown until the selection changes.
  const [picked, setPicked] = useState<{ key?: string; beside: typeof selection }>();
  const passages = passagesOf(tested);
  const shown =
    picked?.beside === selection
      ? passages.find(({ key }) => key === picked.key)
      : (passages.find(({ key }) => selection.has(key)) ?? tellingPassage(passages, selection));
  const show = (passage?: Passage) =>
    passage?.to ? select(editor, [passage.key]) : setPicked({ key: passage?.key, beside: selection });
  return (
    <div className="split">
      <nav className="scroll" aria-label="Wires">
        {passages.map((passage) => (
          <button
            key={passage.key}
            ref={passage === shown ? reveal : undefined}
            className="item"
            aria-current={passage === shown}
            onClick={() => show(passage)}
          >
            <span className="clipped">{titleOf(passage)}</span>{" "}
            <span className="muted end">{tally(passage.preview)}</span>
          </button>
        ))}
        <button className="item" aria-current={!shown} onClick={() => show()}>
          What a run would do
        </button>
      </nav>
      <div className="scroll">{shown ? <Preview preview={shown.preview} /> : <Effects result={tested.result} />}</div>
    </div>
  );
}

export function TestResults() {
  const editor = useEditor();
  const tested = useEditorState((state) => state.tested);
  const testing = useEditorState((state) => state.testing);
  const includeTaken = useEditorState((state) => state.includeTaken);
  const outdated = !useEditorState(isAsTested);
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
  const sources = tested.draft.nodes.filter((node) => hasLocation(typeOf(catalog, node)?.Settings ?? []));
  const passages = passagesOf(tested);
  const ran = result.Wires.length > 0;
  const tookFiles = passages.some(({ from, preview }) => sources.includes(from) && preview.Files.length > 0);
  const cameUpEmpty =
    !result.Error && sources.length > 0 && !tookFiles && !passages.some(({ preview }) => preview.Tables.length > 0);
  const warnings = tested.faults.filter((fault) => fault.Warning);
  const toggleTaken = () => {
    editor.setState({ includeTaken: !includeTaken });
    attempt(testRun(editor));
  };
  return (
    <div className="test">
      {(errors.length + warnings.length > 0 || result.Error) && (
        <div className="failure scroll stack">
          {result.Error && (ran || errors.length === 0) && <Notice tone="error">{result.Error}</Notice>}
          {ran && errors.length > 0 && <Notice tone="info">The test left out the nodes that have problems.</Notice>}
          <Problems problems={[...errors, ...warnings]} withPlace />
        </div>
      )}
      {cameUpEmpty && (
        <div className="failure">
          <Notice tone="info">
            No file was waiting. If this flow is switched on, it may have taken them all: pause it until one arrives.
          </Notice>
        </div>
      )}
      {ran && <Passages tested={tested} />}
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
