// How a flow stands, in the words of the list and of the morning's view.

import type { Alert, FlowStatus } from "../api/types";
import { dateTime, plural } from "../ui/format";

/** Something that needs a person. */
export interface Concern {
  kind: Alert["Kind"];
  tone: "error" | "warning";
  title: string;
  why: string;
  since?: string;
  /** Missing for the disk and the shared file. */
  flow?: FlowStatus;
  alert?: Alert;
}

/** The worst comes first. */
const kinds: Record<Alert["Kind"], Pick<Concern, "tone" | "title">> = {
  "disk-full": { tone: "error", title: "Disk nearly full" },
  "bad-settings": { tone: "error", title: "Shared settings are wrong" },
  "cannot-start": { tone: "error", title: "Cannot start" },
  "file-failed": { tone: "error", title: "A file failed" },
  "run-failed": { tone: "error", title: "Last run failed" },
  "deadline-missed": { tone: "error", title: "Deadline missed" },
  "step-pending": { tone: "warning", title: "Steps pending" },
  "file-skipped": { tone: "warning", title: "A file was skipped" },
};

const day = 24 * 60 * 60_000;

type Sign = Pick<Concern, "kind" | "why"> & Partial<Concern>;

/** What the status shows at once. An alert may follow only later, and never does for a paused flow's errors. */
function signsOf({ Problems, LastRun: run, Deadline: deadline, PendingSteps, State, Paused }: FlowStatus): Sign[] {
  const signs: Sign[] = [];
  const problem = Problems.find(({ Warning }) => !Warning);
  if (problem) {
    const place = problem.Node ?? (problem.Line && `Line ${problem.Line}`);
    const title = State !== "invalid" ? "Older version in use" : Paused && "Paused, with errors";
    const why = [[place, problem.Setting].filter(Boolean).join(" · "), problem.Message].filter(Boolean).join(": ");
    signs.push({ kind: "cannot-start", why, ...(title && { title, tone: "warning" }) });
  }
  if (run?.Status === "failed") {
    const since = run.First ?? run.Start;
    if (run.FailedFiles === 0) signs.push({ kind: "run-failed", why: run.Error ?? "", since });
    else
      signs.push({
        kind: "file-failed",
        why: run.Error ?? "",
        since,
        ...(run.Repeats && { title: "Stuck on a file" }),
      });
  }
  if (deadline?.State === "missed") {
    const why = `${deadline.Files} of ${plural(deadline.Expected, "file")} came by ${dateTime(deadline.Due)}`;
    signs.push({ kind: "deadline-missed", why, since: deadline.Due });
  }
  if (PendingSteps > 0)
    signs.push({ kind: "step-pending", why: `${plural(PendingSteps, "step")} committed, but not done` });
  return signs;
}

const ofAlert = (alert: Alert): Concern => ({
  kind: alert.Kind,
  ...kinds[alert.Kind],
  why: alert.Message.replace(/^a (file|run) failed: /, ""),
  since: alert.Opened,
  alert,
});

const rank = ({ kind, tone }: Concern) => (tone === "error" ? 0 : 100) + Object.keys(kinds).indexOf(kind);

/** A flow's concerns, the worst first. An alert and a sign of the same kind are one concern. */
export function concernsOf(flow: FlowStatus, alerts: Alert[]): Concern[] {
  const concerns = new Map<Alert["Kind"], Concern>();
  for (const alert of alerts)
    if (alert.Flow === flow.Name && !alert.Recovered) concerns.set(alert.Kind, { ...ofAlert(alert), flow });
  for (const sign of signsOf(flow)) {
    const alerted = concerns.get(sign.kind);
    concerns.set(sign.kind, {
      ...kinds[sign.kind],
      flow,
      ...sign,
      ...(alerted && { alert: alerted.alert, since: alerted.since }),
    });
  }
  return [...concerns.values()].sort((a, b) => rank(a) - rank(b));
}

/** The concerns of all flows and of the server. Those that someone has acknowledged come last. */
export function allConcerns(flows: FlowStatus[], alerts: Alert[]): Concern[] {
  const names = new Set(flows.map((flow) => flow.Name));
  const ofNoFlow = alerts.filter((alert) => !names.has(alert.Flow ?? "") && !alert.Recovered).map(ofAlert);
  const order = (concern: Concern) => (concern.alert?.Acknowledged ? 1000 : 0) + rank(concern);
  return [...ofNoFlow, ...flows.flatMap((flow) => concernsOf(flow, alerts))].sort((a, b) => order(a) - order(b));
}

export interface Standing {
  tone: "error" | "warning" | "running" | "success" | "neutral";
  text: string;
  why?: string;
  needsAttention: boolean;
}

/** The worst comes first. */
export const tones: Standing["tone"][] = ["error", "warning", "running", "success", "neutral"];

export function standingOf(flow: FlowStatus, alerts: Alert[], now: number): Standing {
  const [worst] = concernsOf(flow, alerts);
  const shared = { why: worst?.why, needsAttention: worst !== undefined };
  if (flow.State === "running") return { ...shared, tone: "running", text: flow.Stopping ? "Stopping" : "Running" };
  if (worst) return { ...shared, tone: worst.tone, text: worst.title };
  if (flow.Paused) return { ...shared, tone: "neutral", text: "Paused" };
  // A run that finds nothing does not show that all is well again. A file does.
  const failure = flow.LastFailure;
  const failed = failure ? Date.parse(failure.End ?? failure.Start) : 0;
  if (now - failed < day && !(Date.parse(flow.LastFile ?? "") > failed))
    return { ...shared, tone: "warning", text: "Failed earlier", why: failure?.Error };
  return { ...shared, tone: "success", text: flow.Scheduled ? "Scheduled" : "Ready" };
}
