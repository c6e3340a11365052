import { ReactFlow, useViewportStore, type Connection, type OnConnectEnd } from "@xyflow/react";
import type { Wire } from "../flow/draft";
import { addWire } from "../flow/edits";
import { refusal } from "../flow/wiring";
import { edit, useCatalog, useEditor, useEditorState } from "../store/editor";
import { toast } from "../ui/toast";
import { Dots } from "./Dots";
import { NodeView } from "./NodeView";
import { Regions } from "./Regions";
import { Toolbar } from "./Toolbar";
import { useGraph } from "./useGraph";
import { useWireDrop } from "./useWireDrop";
import { useReveal, useRoomForDock, wholeFlow } from "./viewport";
import { WireView } from "./WireView";

const nodeTypes = { default: NodeView };
const edgeTypes = { default: WireView };
const grid: [number, number] = [8, 8];
const smallestLegibleZoom = 0.4;
const multiSelectionKeys = ["Control", "Meta"];

const wireOf = (ends: Pick<Connection, "source" | "target"> & { sourceHandle?: string | null }): Wire => ({
  from: ends.source,
  pin: ends.sourceHandle ?? "",
  to: ends.target,
});

export function Canvas() {
  const editor = useEditor();
  const catalog = useCatalog();
  const graph = useGraph();
  const { frameProps, flowProps } = useWireDrop(graph.edges);
  const frame = useReveal();
  useRoomForDock(frame);
  const far = useViewportStore(({ transform: [, , zoom] }) => zoom < smallestLegibleZoom);
  const hadNodes = useEditorState((state) => state.saved.draft.nodes.length > 0);
  const refusalOf = (wire: Wire) => refusal(catalog, editor.getState().line.present, wire);

  const connect = (wire: Wire) => {
    const reason = refusalOf(wire);
    if (reason) toast("warning", reason);
    else edit(editor, (draft) => addWire(draft, wire));
  };
  // A wire that is let go anywhere on a node is meant for that node.
  const onConnectEnd: OnConnectEnd = (event, { isValid, fromHandle: from, toHandle: to }) => {
    const under = event.target instanceof Element ? event.target.closest<HTMLElement>(".react-flow__node") : null;
    const other = to?.nodeId ?? under?.dataset.id;
    if (isValid || !from || other === undefined || other === from.nodeId) return;
    if (from.type === "source") connect({ from: from.nodeId, pin: from.id ?? "", to: other });
    else connect({ from: other, pin: (to?.type === "source" ? to.id : undefined) ?? "Output", to: from.nodeId });
  };

  return (
    <div className="canvas" data-far={far} ref={frame} {...frameProps}>
      <ReactFlow
        {...graph}
        {...flowProps}
        nodeTypes={nodeTypes}
        edgeTypes={edgeTypes}
        isValidConnection={(ends) => !refusalOf(wireOf(ends))}
        onConnect={(ends) => connect(wireOf(ends))}
        onConnectEnd={onConnectEnd}
        connectionRadius={28}
        deleteKeyCode={null}
        multiSelectionKeyCode={multiSelectionKeys}
        selectNodesOnDrag={false}
        snapToGrid
        snapGrid={grid}
        minZoom={0.1}
        maxZoom={1.5}
        defaultViewport={{ x: 80, y: 160, zoom: 1 }}
        fitView={hadNodes}
        fitViewOptions={wholeFlow}
      >
        {!far && <Dots />}
        <Regions nodes={graph.nodes} />
      </ReactFlow>
      <Toolbar />
      {graph.nodes.length === 0 && (
        <div className="empty hint">
          <h2>Start with a Timer</h2>
          <p>Click a node in the palette, or drag it here. Each next one is wired to the node that is selected.</p>
        </div>
      )}
    </div>
  );
}
