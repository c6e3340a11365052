import { Handle, Position, useConnection, useUpdateNodeInternals, type NodeProps } from "@xyflow/react";
import { memo, useEffect, useRef, useState, type DragEvent } from "react";
import { useShallow } from "zustand/shallow";
import type { NodeType, Pin } from "../api/types";
import { carries, inletOf, outletsOf, typeOf } from "../flow/catalog";
import type { FlowNode } from "../flow/draft";
import { fits } from "../flow/wiring";
import { problemsOf, useCatalog, useEditor, useEditorState } from "../store/editor";
import { carriesFiles, droppedFile } from "./dropping";
import { gist } from "./gist";
import { takesUploads } from "./kinds";
import { NodeStatus } from "./NodeStatus";
import { TypeBadge } from "./TypeBadge";
import type { Box } from "./useGraph";

function Inlet({ pin }: { pin: Pin }) {
  const catalog = useCatalog();
  const mood = useConnection<Box, string>(({ fromNode, fromHandle }) => {
    if (fromHandle?.type !== "source" || !fromNode) return "";
    const outlet = outletsOf(typeOf(catalog, fromNode.data), fromNode.data).find(({ Name }) => Name === fromHandle.id);
    return outlet && fits(outlet, pin) ? "fitting" : "unfit";
  });
  const look = `${carries(pin) === "anything" ? "Anything" : pin.Types[0]} ${mood}`;
  return <Handle type="target" position={Position.Left} className={look} title={`${pin.Name} takes ${carries(pin)}`} />;
}

function Outlet({ pin }: { pin: Pin }) {
  const title = `${pin.Name} gives ${carries(pin)}. ${pin.Doc ?? ""}`;
  return <Handle type="source" id={pin.Name} position={Position.Right} className={pin.Types[0]} title={title} />;
}

function useFileDrop(node: FlowNode, type: NodeType | undefined) {
  const editor = useEditor();
  const [over, setOver] = useState(false);
  if (!takesUploads(type)) return {};
  return {
    "data-drop": over,
    onDragOver: (event: DragEvent) => setOver(carriesFiles(event)),
    onDragLeave: () => setOver(false),
    onDrop: (event: DragEvent) => {
      if (!carriesFiles(event)) return;
      event.preventDefault();
      event.stopPropagation();
      setOver(false);
      const file = droppedFile(event);
      if (file) editor.setState({ offered: { node, file } });
    },
  };
}

/** Has React Flow find the pins again when settings change them. */
function useRemeasure(key: string, pinNames: string) {
  const remeasure = useUpdateNodeInternals();
  const measured = useRef(pinNames);
  useEffect(() => {
    if (measured.current !== pinNames) remeasure(key);
    measured.current = pinNames;
  }, [remeasure, key, pinNames]);
}

/** Clips only a text that is long enough to need it, as canvas.css explains. */
const clipFrom = (length: number, text: string) => (text.length < length ? undefined : "clipped");

const Card = memo(function Card({ node }: { node: FlowNode }) {
  const type = typeOf(useCatalog(), node);
  const typeName = type?.Name ?? node.type;
  const inlet = inletOf(type);
  const outlets = outletsOf(type, node);
  const output = outlets.find((pin) => pin.Name === "Output");
  const problems = useEditorState(useShallow((state) => problemsOf(state, node).map((problem) => problem.Message)));
  const faulty = useEditorState((state) => problemsOf(state, node).some((problem) => !problem.Warning));
  const silent = useEditorState((state) => node.disabled || state.checked?.result.Nodes[node.id]?.Enabled === false);
  const summary = useEditorState((state) => gist(type, node, state.line.present.params));
  useRemeasure(node.key, outlets.map((pin) => pin.Name).join());
  return (
    <div className="node" data-faulty={faulty} data-silent={silent} title={node.note} {...useFileDrop(node, type)}>
      <header>
        {inlet && <Inlet pin={inlet} />}
        <TypeBadge type={type} />
        <div>
          <strong className={clipFrom(8, node.id)}>{node.id}</strong>
          <small className={clipFrom(15, typeName)}>{typeName}</small>
        </div>
        {output && <Outlet pin={output} />}
      </header>
      <p className="clipped" title={summary}>
        {summary}
      </p>
      {outlets
        .filter((pin) => pin !== output)
        .map((pin, index) => (
          <div key={index} className="outlet">
            <span className={clipFrom(12, pin.Name)}>{pin.Name}</span>
            <Outlet pin={pin} />
          </div>
        ))}
      {problems.length > 0 && (
        <span className={faulty ? "mark error" : "mark warning"} title={problems.join("\n")}>
          {problems.length}
        </span>
      )}
      <NodeStatus id={node.id} />
    </div>
  );
});

export const NodeView = ({ data }: NodeProps<Box>) => <Card node={data} />;
