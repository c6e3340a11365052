import { useShallow } from "zustand/shallow";
import { useLive } from "../api/live";
import { useEditorState } from "../store/editor";
import { count } from "../ui/format";

/** What the running flow says under a node. */
export function NodeStatus({ id }: { id: string }) {
  const flow = useEditorState((state) => state.id);
  const { text, done, total } = useLive(
    useShallow((live) => {
      const node = live.flows?.get(flow)?.Nodes[id];
      return { text: node?.Text, done: node?.Progress?.Done, total: node?.Progress?.Total };
    }),
  );
  if (done === undefined || total === undefined) return text && <output className="clipped">{text}</output>;
  return (
    <output className="running">
      <progress value={done} max={total} />
      {count(done)}/{count(total)} files
    </output>
  );
}
