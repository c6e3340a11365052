// Dropping a node on a wire, from the palette or from elsewhere on the canvas.

import { useReactFlow } from "@xyflow/react";
import { useMemo, useState, type DragEvent } from "react";
import { wireKey, type FlowNode, type Wire } from "../flow/draft";
import { addNode, addToWire, newNode } from "../flow/edits";
import { nodeWidth } from "../flow/layout";
import { insert, passage } from "../flow/splicing";
import { amend, edit, select, useCatalog, useEditor } from "../store/editor";
import { toast } from "../ui/toast";
import { carriesFiles, nodeTypeFormat } from "./dropping";
import type { Box, Line } from "./useGraph";

export function useWireDrop(edges: Line[]) {
  const editor = useEditor();
  const catalog = useCatalog();
  const view = useReactFlow();
  const [target, setTarget] = useState<string>();
  const present = () => editor.getState().line.present;
  const aimAt = (wire: Wire | undefined) => setTarget(wire && wireKey(wire));

  const wireUnder = (event: object) => {
    if (!("clientX" in event && "clientY" in event)) return undefined;
    const under = document.elementsFromPoint(Number(event.clientX), Number(event.clientY));
    const keys = under.map((element) => element.closest<SVGElement>(".react-flow__edge")?.dataset.id);
    const key = keys.find(Boolean);
    return present().wires.find((wire) => wireKey(wire) === key);
  };
  /** Only a node without wires goes into one, so that moving the others never rewires the flow. */
  const wireFor = (event: object, node: FlowNode, dragged: Box[]) => {
    const isLoose = dragged.length === 1 && !present().wires.some(({ from, to }) => [from, to].includes(node.key));
    const wire = isLoose ? wireUnder(event) : undefined;
    return wire && passage(catalog, present(), node, wire) && wire;
  };

  const onDrop = (event: DragEvent) => {
    event.preventDefault();
    aimAt(undefined);
    if (carriesFiles(event)) toast("info", "To send a file into a flow, drop it on an Upload node.");
    const type = catalog.Nodes.find(({ Name }) => Name === event.dataTransfer.getData(nodeTypeFormat));
    if (!type) return;
    const { x, y } = view.screenToFlowPosition({ x: event.clientX, y: event.clientY }, { snapToGrid: true });
    const node = newNode(present(), type);
    const wire = wireUnder(event);
    if (wire && passage(catalog, present(), node, wire)) {
      edit(editor, (draft) => addToWire(catalog, draft, node, wire));
    } else {
      if (wire) toast("info", `${type.Name} does not fit into that wire, so it is not wired yet.`);
      edit(editor, (draft) => addNode(catalog, draft, { ...node, position: { x: x - nodeWidth / 2, y: y - 24 } }));
    }
    select(editor, [node.key]);
  };

  return {
    frameProps: {
      onDrop,
      onDragLeave: () => aimAt(undefined),
      onDragOver: (event: DragEvent) => {
        event.preventDefault();
        aimAt(carriesFiles(event) ? undefined : wireUnder(event));
      },
    },
    flowProps: {
      edges: useMemo(
        () => edges.map((edge) => (edge.id === target ? { ...edge, className: `${edge.className} aimed` } : edge)),
        [edges, target],
      ),
      onNodeDrag: (event: object, box: Box, dragged: Box[]) => aimAt(wireFor(event, box.data, dragged)),
      onNodeDragStop: (event: object, box: Box, dragged: Box[]) => {
        aimAt(undefined);
        const wire = wireFor(event, box.data, dragged);
        if (wire) amend(editor, (draft) => insert(catalog, draft, box.data, [wire]) ?? draft);
      },
    },
  };
}
