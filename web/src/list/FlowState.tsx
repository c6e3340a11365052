import { useAlerts } from "../api/alerts";
import { answer, api, ofFlow } from "../api/client";
import { useMay } from "../api/session";
import type { FlowStatus } from "../api/types";
import { linkTo } from "../route";
import { singleClick } from "../ui/clicks";
import { plural } from "../ui/format";
import { useNow } from "../ui/useNow";
import { standingOf } from "./standing";

export function StatePill({ status }: { status: FlowStatus }) {
  const alerts = useAlerts((state) => state.open);
  const { tone, text, why } = standingOf(status, alerts ?? [], useNow());
  return (
    <span className={`pill ${tone}`} title={why}>
      {text}
    </span>
  );
}

export function PendingPill({ status }: { status: FlowStatus }) {
  if (status.PendingSteps === 0) return null;
  return (
    <a className="pill warning" href={linkTo({ page: "history", flow: status.Id })}>
      {plural(status.PendingSteps, "pending step")}
    </a>
  );
}

interface SwitchProps {
  id: string;
  on: boolean;
  /** Reports whether the switch may go to that position. */
  allows?: (on: boolean) => boolean | Promise<boolean>;
}

/** Switches a flow, or all the instances of a file. */
export function Switch({ id, on, allows = () => true }: SwitchProps) {
  const mayOperate = useMay("operator");
  const toggle = async () => {
    if (await allows(!on)) await answer(api.POST(on ? "/api/flows/{id}/pause" : "/api/flows/{id}/resume", ofFlow(id)));
  };
  return (
    <button
      className="switch"
      role="switch"
      aria-checked={on}
      aria-label={`${id} is switched on`}
      title={mayOperate ? (on ? "Pause" : "Switch on") : undefined}
      disabled={!mayOperate}
      onClick={singleClick(toggle)}
    />
  );
}

/** The flow is switched on only once prepare, if given, has reported true. */
export function OnSwitch({ status, prepare }: { status: FlowStatus; prepare?: () => Promise<boolean> }) {
  return <Switch id={status.Id} on={!status.Paused} allows={(on) => !on || !prepare || prepare()} />;
}
