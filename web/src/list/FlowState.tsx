import { answer, api, ofFlow } from "../api/client";
import type { FlowStatus } from "../api/types";
import { linkTo } from "../route";
import { singleClick } from "../ui/clicks";
import { plural } from "../ui/format";

function stateOf(status: FlowStatus): [tone: string, text: string] {
  if (status.State === "running") return ["running", status.Stopping ? "Stopping" : "Running"];
  if (status.State === "invalid") return status.Paused ? ["neutral", "Draft"] : ["error", "Cannot start"];
  if (status.Stale) return ["warning", "Older version in use"];
  if (status.State === "paused") return ["neutral", "Paused"];
  if (status.LastRun?.Status === "failed") return ["error", "Last run failed"];
  return ["success", status.Scheduled ? "Scheduled" : "Ready"];
}

export function StatePill({ status }: { status: FlowStatus }) {
  const [tone, text] = stateOf(status);
  return <span className={`pill ${tone}`}>{text}</span>;
}

export function PendingPill({ status }: { status: FlowStatus }) {
  if (status.PendingSteps === 0) return null;
  return (
    <a className="pill warning" href={linkTo({ page: "history", flow: status.Id })}>
      {plural(status.PendingSteps, "pending step")}
    </a>
  );
}

/** The flow is switched on only once prepare, if given, has reported true. */
export function OnSwitch({ status, prepare }: { status: FlowStatus; prepare?: () => Promise<boolean> }) {
  const toggle = async () => {
    if (!status.Paused) await answer(api.POST("/api/flows/{id}/pause", ofFlow(status.Id)));
    else if (!prepare || (await prepare())) await answer(api.POST("/api/flows/{id}/resume", ofFlow(status.Id)));
  };
  return (
    <button
      className="switch"
      role="switch"
      aria-checked={!status.Paused}
      aria-label={`${status.Id} is switched on`}
      title={status.Paused ? "Switch on" : "Pause"}
      onClick={singleClick(toggle)}
    />
  );
}
