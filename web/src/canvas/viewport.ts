import { useReactFlow, type FitViewOptions } from "@xyflow/react";
import { useEffect, useLayoutEffect, useRef, type RefObject } from "react";
import { nodeWidth } from "../flow/layout";
import { useEditor, useEditorState } from "../store/editor";

const margin = 32;
/** The room above a node, for the toolbar and the titles of the node's regions. */
const headroom = 128;

export const wholeFlow: FitViewOptions = { padding: { x: "52px", top: `${headroom}px`, bottom: "56px" }, maxZoom: 1.1 };

/** How far to move a stretch so that it lies within a frame. */
const shift = (start: number, length: number, frame: number, before = margin) =>
  Math.max(before - start, Math.min(0, frame - margin - start - length));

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
      return [{ dx, dy: shift(y + position.y * zoom, 128 * zoom, height, 2 * margin) }];
    });
    const [first] = shifts;
    if (first && shifts.every(({ dx, dy }) => dx !== 0 || dy !== 0)) {
      void view.setViewport({ x: x + first.dx, y: y + first.dy, zoom });
    }
  }, [editor, view, selection]);
  return frame;
}

/** Lifts the flow when the dock opens, as far as the toolbar allows, and lowers it again when the dock closes. */
export function useRoomForDock(frame: RefObject<HTMLElement | null>) {
  const editor = useEditor();
  const view = useReactFlow();
  const dock = useEditorState((state) => state.dock);
  const last = useRef<{ height?: number; lifted: number }>({ lifted: 0 });
  useLayoutEffect(() => {
    const height = frame.current?.clientHeight ?? 0;
    const { height: before = height, lifted } = last.current;
    const { x, y, zoom } = view.getViewport();
    const tops = editor.getState().line.present.nodes.map(({ position }) => y + (position?.y ?? 0) * zoom);
    const room = Math.max(Math.min(...tops.filter((top) => top >= 0)) - headroom, 0);
    const lift = dock ? Math.max(Math.min((before - height) / 2, room), -lifted) : -lifted;
    if (lift !== 0) void view.setViewport({ x, y: y - lift, zoom });
    last.current = { height, lifted: lifted + lift };
  }, [editor, view, frame, dock]);
}
