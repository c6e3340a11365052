import { useReactFlow, type FitViewOptions } from "@xyflow/react";
import { useEffect, useLayoutEffect, useRef } from "react";
import { nodeWidth } from "../flow/layout";
import { useEditor, useEditorState } from "../store/editor";

export const wholeFlow: FitViewOptions = { padding: { x: "52px", top: "128px", bottom: "56px" }, maxZoom: 1.1 };

const margin = 32;

/** How far to move a stretch so that it lies within a frame. */
const shift = (start: number, length: number, frame: number) =>
  Math.max(margin - start, Math.min(0, frame - margin - start - length));

/** Keeps the selected nodes in sight. The result is the ref for the canvas's frame. */
export function useReveal() {
  const editor = useEditor();
  const view = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const selection = useEditorState((state) => state.selection);
  useEffect(() => {
    const { width = 0, height = 0 } = frame.current?.getBoundingClientRect() ?? {};
    const { x, y, zoom } = view.getViewport();
    const shifts = editor.getState().line.present.nodes.flatMap(({ key, position }) => {
      if (!selection.has(key) || !position) return [];
      const dx = shift(x + position.x * zoom, nodeWidth * zoom, width);
      return [{ dx, dy: shift(y + position.y * zoom, 128 * zoom, height) }];
    });
    const [first] = shifts;
    if (first && shifts.every(({ dx, dy }) => dx !== 0 || dy !== 0)) {
      void view.setViewport({ x: x + first.dx, y: y + first.dy, zoom });
    }
  }, [editor, view, selection]);
  // What was in the middle stays there when the dock opens or closes.
  const dock = useEditorState((state) => state.dock);
  const lastHeight = useRef<number>(undefined);
  useLayoutEffect(() => {
    const height = frame.current?.clientHeight ?? 0;
    const grown = height - (lastHeight.current ?? height);
    const viewport = view.getViewport();
    if (grown !== 0) void view.setViewport({ ...viewport, y: viewport.y + grown / 2 });
    lastHeight.current = height;
  }, [view, dock]);
  return frame;
}
