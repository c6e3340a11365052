import { useCallback, useState } from "react";
import { answer, api, ofFlow } from "../api/client";
import type { ReplayFile } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { Dialog } from "../ui/Dialog";
import { Form } from "../ui/Form";
import { dateTime, plural } from "../ui/format";
import { Notice } from "../ui/Notice";

const outputsOf = (file: ReplayFile["File"]) => file.Outputs.join(", ") || "no output";

function Plan({ File, Passes, Problem, Effects }: ReplayFile) {
  return (
    <>
      <strong className="wrapped">{File.Name}</strong>
      {Passes.map((pass) => (
        <p key={`${pass.Run}/${pass.Seq}`} className="muted wrapped">
          On {dateTime(pass.Time)} it gave {plural(pass.Rows, "row")}, to {outputsOf(pass)}.
        </p>
      ))}
      {Problem && <Notice tone="error">{Problem}</Notice>}
      {Effects.map(({ Node, Text, Risk }, index) => (
        <Notice key={index} tone={Risk ? "warning" : "info"}>
          <strong>{Node}</strong> {Text}
        </Notice>
      ))}
    </>
  );
}

function Result({ File, Result, LeftAlone }: ReplayFile) {
  if (!Result) return <Notice tone="warning">{File.Name} was not replayed.</Notice>;
  if (Result.Error) return <Notice tone="error">{Result.Error}</Notice>;
  return (
    <Notice tone="success">
      {File.Name} gave {plural(Result.Rows, "row")}, to {outputsOf(Result)}.
      {LeftAlone.length > 0 && `\nLeft as it was: ${LeftAlone.join(", ")}`}
    </Notice>
  );
}

/** Shows what a replay of one file would do, and then what it has done. */
export function Replay({ flow, run, seq, onClose }: { flow: string; run: string; seq: number; onClose: () => void }) {
  const replay = useCallback(
    (how: { DryRun?: boolean; Confirmed?: boolean }) =>
      answer(api.POST("/api/flows/{id}/replay", { ...ofFlow(flow), body: { Run: run, Seq: seq, ...how } })),
    [flow, run, seq],
  );
  const { value: plan, error } = useLoaded(useCallback(() => replay({ DryRun: true }), [replay]));
  const [done, setDone] = useState<typeof plan>();
  const risky = plan?.Files.some((file) => file.Effects.some((effect) => effect.Risk));
  const plans = plan?.Files.map((file, index) => <Plan key={index} {...file} />);
  const failure = done?.Runs.at(-1)?.Error;
  return (
    <Dialog wide title={done ? "Result of the replay" : "Replay"} onClose={onClose}>
      {error && <Notice tone="error">{error}</Notice>}
      {!plan && !error && <p className="muted">Working out what it would do, once the flow is between runs…</p>}
      {plan?.Outcome === "impossible" && plans}
      {plan?.Outcome === "planned" && !done && (
        <Form
          submit={risky ? "Replay all the same" : "Replay now"}
          onSubmit={() => replay({ Confirmed: risky }).then(setDone)}
        >
          {plans}
        </Form>
      )}
      {done?.Files.map((file, index) => (
        <Result key={index} {...file} />
      ))}
      {failure && !done.Files.some((file) => file.Result?.Error) && <Notice tone="error">{failure}</Notice>}
    </Dialog>
  );
}
