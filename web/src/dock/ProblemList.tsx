import { useShallow } from "zustand/shallow";
import { useLive } from "../api/live";
import type { Problem } from "../api/types";
import type { Draft } from "../flow/draft";
import { same } from "../flow/json";
import { useUnsaved } from "../route";
import { edit, select, useEditor, useEditorState } from "../store/editor";
import { Notice } from "../ui/Notice";

function ProblemRow({ problem, checked }: { problem: Problem; checked: Draft }) {
  const editor = useEditor();
  const node = checked.nodes.find(({ id }) => same(id, problem.Node ?? ""));
  const wire = [...checked.wires, ...checked.strayWires][problem.Wire ?? -1];
  const place = [problem.Connection ?? problem.Node, problem.Setting].filter(Boolean).join(" · ");
  const show = () => {
    if (node && problem.Connection === undefined) select(editor, [node.key]);
    else editor.setState({ showsFlowSettings: true });
  };
  const removeWire = () =>
    edit(editor, (draft) => ({
      ...draft,
      wires: draft.wires.filter((other) => other !== wire),
      strayWires: draft.strayWires.filter((other) => other !== wire),
    }));
  return (
    <Notice tone={problem.Warning ? "warning" : "error"}>
      {place && (
        <button className="link" onClick={show}>
          {place}:
        </button>
      )}{" "}
      {problem.Message}{" "}
      {wire && (
        <button className="link" onClick={removeWire}>
          Remove the wire
        </button>
      )}
    </Notice>
  );
}

export function ProblemList() {
  const id = useEditorState((state) => state.id);
  const checked = useEditorState((state) => state.checked);
  const ofFile = useLive(useShallow((live) => live.flows?.get(id)?.Problems ?? []));
  const unsaved = useUnsaved();
  if (!checked) return null;
  // Starting a flow can fail for reasons that a draft does not show, such as a name that is taken.
  const ofDraft = checked.result.Problems;
  const more = unsaved ? [] : ofFile.filter(({ Message }) => !ofDraft.some((known) => known.Message === Message));
  const problems = [...ofDraft, ...more];
  return (
    <div className="problems scroll stack">
      {problems.map((problem, index) => (
        <ProblemRow key={index} problem={problem} checked={checked.draft} />
      ))}
      {problems.length === 0 && <p className="muted">The engine finds nothing wrong with this flow.</p>}
    </div>
  );
}
