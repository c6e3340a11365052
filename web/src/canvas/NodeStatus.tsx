import { useShallow } from "zustand/shallow";
import { useLive } from "../api/live";
import { useEditorState } from "../store/editor";
import { count } from "../ui/format";

/** What the running flow says under a node. */
export function NodeStatus({ id }: { id: string }) {
  const flow = useEditorState((state) => state.id);
  const { text, done, total, cause } = useLive(
    useShallow((live) => {
      const status = live.flows?.get(flow);
      const node = status?.Nodes[id];
      const cause = status?.Run?.WaitingFiles?.find((file) => file.Node === id)?.Cause;
      return { text: node?.Text, done: node?.Progress?.Done, total: node?.Progress?.Total, cause };
    }),
  );
  if (done === undefined || total === undefined) {
    if (cause) return <output title={`A file waits because ${cause}.`}>waiting to take a file</output>;
    return text && <output className="clipped">{text}</output>;
  }
  return (
    <output className="running">
      <progress value={done} max={total} />
      {count(done)}/{count(total)} files
    </output>
  );
}
