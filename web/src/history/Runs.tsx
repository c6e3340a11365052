import { ChevronDown, ChevronRight, Clock } from "lucide-react";
import { useCallback, useState } from "react";
import { answer, api } from "../api/client";
import { useRunStamp } from "../api/live";
import type { Run } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { bytes, count, dateTime, duration } from "../ui/format";
import { Notice } from "../ui/Notice";
import type { Choosing } from "./FileTable";
import { Pager } from "./Pager";
import { RunFiles } from "./RunFiles";

const tones = { running: "running", succeeded: "success", failed: "error", stopped: "neutral", interrupted: "warning" };

function RunRow({ flow, run, ...choosing }: { flow: string; run: Run } & Choosing) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <tr className="clickable" onClick={() => setOpen(!open)}>
        <td>
          <button className="plain row" aria-expanded={open}>
            {open ? <ChevronDown /> : <ChevronRight />}
            {dateTime(run.Start)}
          </button>
        </td>
        <td className="fill">
          <div className="row">
            <span className={`pill capital ${tones[run.Status]}`}>{run.Status}</span>
            <span className="muted clipped">{run.Error}</span>
          </div>
        </td>
        <td className="number">{count(run.Files)}</td>
        <td className="number">{bytes(run.Bytes)}</td>
        <td className="number">{count(run.Rows)}</td>
        <td className="number">{run.End && duration(Date.parse(run.End) - Date.parse(run.Start))}</td>
      </tr>
      {open && (
        <tr>
          <td colSpan={6} className="opened">
            <RunFiles flow={flow} run={run} {...choosing} />
          </td>
        </tr>
      )}
    </>
  );
}

export function Runs({ flow, ...choosing }: { flow: string } & Choosing) {
  const [busy, setBusy] = useState(true);
  const [marks, setMarks] = useState<string[]>([]);
  const before = marks.at(-1);
  const load = useCallback(
    (signal: AbortSignal) =>
      answer(api.GET("/api/flows/{id}/runs", { params: { path: { id: flow }, query: { busy, before } }, signal })),
    [flow, busy, before],
  );
  const { value, error } = useLoaded(load, useRunStamp(flow));
  if (!value) return error && <Notice tone="error">{error}</Notice>;
  return (
    <section className="card">
      <header className="row">
        <h2>Runs</h2>
        <label className="row end muted">
          <input type="checkbox" checked={!busy} onChange={() => setBusy(!busy)} />
          Show runs that found nothing
        </label>
      </header>
      {value.Runs.length > 0 ? (
        <table aria-label="Runs">
          <thead>
            <tr>
              <th>Started</th>
              <th>Result</th>
              {["Files", "Data", "Rows", "Took"].map((name) => (
                <th key={name} className="number">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {value.Runs.map((run) => (
              <RunRow key={run.ID} flow={flow} run={run} {...choosing} />
            ))}
          </tbody>
        </table>
      ) : (
        <div className="empty">
          <Clock />
          {busy ? "No run has found anything yet." : "This flow has not run yet."}
        </div>
      )}
      <Pager marks={marks} next={value.More ? value.Runs.at(-1)?.ID : undefined} onTurn={setMarks} />
    </section>
  );
}
