import { BaseEdge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import { X } from "lucide-react";
import { removeSelection } from "../store/building";
import { select, useEditor, useEditorState } from "../store/editor";
import { previewOf, tally } from "../store/testRun";
import { IconButton } from "../ui/IconButton";
import type { Line } from "./useGraph";
import { wirePath } from "./wirePath";

export function WireView({ id, selected, data, ...ends }: EdgeProps<Line>) {
  const editor = useEditor();
  const preview = useEditorState((state) => previewOf(state.tested, id));
  const alone = useEditorState(({ selection }) => selection.size === 1 && selection.has(id));
  const [path, x, y] = wirePath(ends, data?.lane);
  const show = () => {
    select(editor, [id]);
    editor.setState({ dock: "test" });
  };
  return (
    <>
      <BaseEdge path={path} interactionWidth={28} />
      {alone && (
        <EdgeLabelRenderer>
          <IconButton
            icon={X}
            label="Remove the wire"
            className="icon cut nopan"
            style={{ transform: `translate(${x}px, ${y - 32}px) translate(-50%, -50%)` }}
            onClick={() => removeSelection(editor)}
          />
        </EdgeLabelRenderer>
      )}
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
