// Presents the draft to React Flow, and takes its changes back.

import type { Edge, Node, OnEdgesChange, OnNodesChange } from "@xyflow/react";
import { useCallback, useMemo, useState } from "react";
import { inletOf, outletsOf, typeOf } from "../flow/catalog";
import { wireKey, type FlowNode, type Point } from "../flow/draft";
import { moveNodes } from "../flow/edits";
import { same } from "../flow/json";
import { nodeHeight, nodeWidth } from "../flow/layout";
import { edit, select, useCatalog, useDraft, useEditor, useEditorState, type Editor } from "../store/editor";
import { laneOf } from "./wirePath";

export type Box = Node<FlowNode>;
export type Line = Edge<{ lane?: number }>;

function changeSelection(editor: Editor, changes: { id: string; selected: boolean }[]) {
  if (changes.length === 0) return;
  const keys = new Set(editor.getState().selection);
  for (const { id, selected } of changes) {
    if (selected) keys.add(id);
    else keys.delete(id);
  }
  select(editor, keys);
}

function useBoxes(): Box[] {
  const catalog = useCatalog();
  const { nodes } = useDraft();
  const selection = useEditorState((state) => state.selection);
  return useMemo(
    () =>
      nodes.map((node) => {
        const size = { width: nodeWidth, height: nodeHeight(outletsOf(typeOf(catalog, node), node)) };
        const { key: id, position = { x: 0, y: 0 } } = node;
        const ariaLabel = `${node.type} ${node.id}`;
        return { id, position, data: node, ...size, measured: size, selected: selection.has(id), ariaLabel };
      }),
    [catalog, nodes, selection],
  );
}

/** A wire whose pins do not exist is left out; the list of problems offers to remove it. */
function useEdges(): Line[] {
  const catalog = useCatalog();
  const { nodes, wires } = useDraft();
  const selection = useEditorState((state) => state.selection);
  return useMemo(() => {
    const byKey = new Map(nodes.map((node) => [node.key, node]));
    return [...new Map(wires.map((wire) => [wireKey(wire), wire]))].flatMap(([id, wire]): Line[] => {
      const [from, to] = [byKey.get(wire.from), byKey.get(wire.to)];
      const pin = from && outletsOf(typeOf(catalog, from), from).find(({ Name }) => same(Name, wire.pin));
      if (!pin || !to || !inletOf(typeOf(catalog, to))) return [];
      const ends = { source: wire.from, sourceHandle: pin.Name, target: wire.to };
      const ariaLabel = `Wire from ${from.id}.${pin.Name} to ${to.id}`;
      const data = { lane: laneOf(nodes, from, to) };
      return [{ id, ...ends, data, className: pin.Types[0], selected: selection.has(id), ariaLabel }];
    });
  }, [catalog, nodes, wires, selection]);
}

export function useGraph() {
  const editor = useEditor();
  const boxes = useBoxes();
  // A drag reaches the draft only when it ends, so that a frame redraws just what moves.
  const [dragged, setDragged] = useState<Map<string, Point>>();
  const nodes = useMemo(
    () =>
      boxes.map((box) => {
        const position = dragged?.get(box.id);
        return position ? { ...box, position, dragging: true } : box;
      }),
    [boxes, dragged],
  );

  const onNodesChange = useCallback<OnNodesChange<Box>>(
    (changes) => {
      changeSelection(editor, changes.getByType("select"));
      const moves = changes.getByType("position");
      if (moves.length === 0) return;
      const positions = new Map(moves.flatMap(({ id, position }) => (position ? [[id, position] as const] : [])));
      const dragging = moves.some((move) => move.dragging);
      setDragged(dragging ? positions : undefined);
      if (!dragging) edit(editor, (draft) => moveNodes(draft, positions));
    },
    [editor],
  );
  const onEdgesChange = useCallback<OnEdgesChange>(
    (changes) => changeSelection(editor, changes.getByType("select")),
    [editor],
  );
  return { nodes, edges: useEdges(), onNodesChange, onEdgesChange };
}
