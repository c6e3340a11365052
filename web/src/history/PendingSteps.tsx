import { useCallback } from "react";
import { answer, api, ofFlow } from "../api/client";
import { historyChanged, useRunStamp, useStatus } from "../api/live";
import { useMay } from "../api/session";
import { useLoaded } from "../api/useLoaded";
import { Card } from "../ui/Card";
import { dateTime, plural } from "../ui/format";
import { attempt, toast } from "../ui/toast";

async function giveUp(id: string, commit: string) {
  if (!confirm("Give up all pending steps of this commit? Outputs that are not yet published will be lost.")) return;
  const done = await answer(api.DELETE("/api/flows/{id}/pending/{commit}", { params: { path: { id, commit } } }));
  toast("success", done.Message);
  historyChanged();
}

export function PendingSteps({ flow }: { flow: string }) {
  const load = useCallback(() => answer(api.GET("/api/flows/{id}/pending", ofFlow(flow))), [flow]);
  const status = useStatus(flow);
  const [running, mayOperate] = [status?.State === "running", useMay("operator")];
  const { value: steps, error } = useLoaded(load, `${useRunStamp(flow)}/${status?.PendingSteps}`);
  if (!steps?.length && !error) return null;
  return (
    <Card title="Pending steps" about="Committed, but not yet done. Later runs try them again." error={error}>
      <ul className="items">
        {steps?.map((step, index) => (
          <li key={index}>
            <strong className="wrapped">{step.Summary}</strong>
            {step.LastError && <p className="wrapped toned warning">{step.LastError}</p>}
            <p className="muted">
              {plural(step.Attempts, "attempt")}
              {step.NotBefore && `; the next not before ${dateTime(step.NotBefore)}`}
            </p>
            {mayOperate && (
              <button
                className="actions"
                disabled={running}
                title={running ? "Wait for the run to end, or stop it" : undefined}
                onClick={() => attempt(giveUp(flow, step.Commit))}
              >
                Give up
              </button>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}
