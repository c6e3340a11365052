import { useCallback } from "react";
import { answer, api, ofFlow } from "../api/client";
import { useRunStamp, useStatus } from "../api/live";
import { useLoaded } from "../api/useLoaded";
import { plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { attempt, toast } from "../ui/toast";

async function giveUp(id: string, commit: string) {
  if (!confirm("Give up all pending steps of this commit? Outputs that are not yet published will be lost.")) return;
  const done = await answer(api.DELETE("/api/flows/{id}/pending/{commit}", { params: { path: { id, commit } } }));
  toast("success", done.Message);
}

export function PendingSteps({ flow }: { flow: string }) {
  const load = useCallback(() => answer(api.GET("/api/flows/{id}/pending", ofFlow(flow))), [flow]);
  const { value: steps, error } = useLoaded(load, `${useRunStamp(flow)}/${useStatus(flow)?.PendingSteps}`);
  if (!steps?.length) return error && <Notice tone="error">{error}</Notice>;
  return (
    <section className="card">
      <header className="row">
        <h2>Pending steps</h2>
        <span className="muted">Committed, but not yet done. Later runs try them again.</span>
      </header>
      <table className="steps" aria-label="Pending steps">
        <tbody>
          {steps.map((step, index) => (
            <tr key={index}>
              <td className="fill wrapped">
                <strong>{step.Summary}</strong>
                {step.LastError && <p className="toned warning">{step.LastError}</p>}
              </td>
              <td>{plural(step.Attempts, "attempt")}</td>
              <td>
                <button onClick={() => attempt(giveUp(flow, step.Commit))}>Give up</button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
