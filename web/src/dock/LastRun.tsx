import { useStatus } from "../api/live";
import { linkTo } from "../route";
import { useEditorState } from "../store/editor";
import { plural } from "../ui/format";

export function LastRun() {
  const flow = useEditorState((state) => state.id);
  const run = useStatus(flow)?.LastRun;
  if (!run) return <span className="end" />;
  const outcome = run.Error ?? `${plural(run.Files, "file")}, ${plural(run.Rows, "row")}`;
  return (
    <a
      className={`end clipped ${run.Status === "failed" ? "toned error" : "muted"}`}
      title={outcome}
      href={linkTo({ page: "history", flow })}
    >
      {`Last run ${run.Status} at ${new Date(run.End ?? run.Start).toLocaleTimeString()}: ${outcome}`}
    </a>
  );
}
