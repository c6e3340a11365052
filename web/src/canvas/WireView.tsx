import { BaseEdge, EdgeLabelRenderer, getBezierPath, type EdgeProps } from "@xyflow/react";
import { select, useEditor, useEditorState } from "../store/editor";
import { previewOf, tally } from "../store/testRun";

export function WireView({ id, selected, ...ends }: EdgeProps) {
  const editor = useEditor();
  const preview = useEditorState((state) => previewOf(state.tested, id));
  const [path, x, y] = getBezierPath(ends);
  const show = () => {
    select(editor, [id]);
    editor.setState({ dock: "test" });
  };
  return (
    <>
      <BaseEdge path={path} />
      {preview && (
        <EdgeLabelRenderer>
          <button
            className="tally nopan"
            aria-pressed={selected}
            style={{ transform: `translate(${x}px, ${y}px) translate(-50%, -50%)` }}
            onClick={show}
          >
            {tally(preview)}
          </button>
        </EdgeLabelRenderer>
      )}
    </>
  );
}
