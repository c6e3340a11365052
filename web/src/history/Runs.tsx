import { ChevronDown, ChevronRight, Clock } from "lucide-react";
import { useCallback } from "react";
import { answer, api } from "../api/client";
import { useRunStamp } from "../api/live";
import type { Run } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { setQuery, useQuery } from "../route";
import { bytes, count, dateTime, duration } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Pager } from "./Pager";
import { RunFiles } from "./RunFiles";

const tones = { running: "running", succeeded: "success", failed: "error", stopped: "neutral", interrupted: "warning" };

function RunRow({ flow, run }: { flow: string; run: Run }) {
  const open = useQuery((query) => query.run === run.ID);
  return (
    <>
      <tr className="clickable" onClick={() => setQuery({ run: open ? undefined : run.ID })}>
        <td>
          <button className="plain row" aria-expanded={open}>
            {open ? <ChevronDown /> : <ChevronRight />}
            {dateTime(run.Start)}
          </button>
        </td>
        <td className="fill">
          <div className="row">
            <span className={`pill capital ${tones[run.Status]}`}>{run.Status}</span>
            {run.First && <span className="optional">{count((run.Repeats ?? 0) + 1)}&nbsp;times</span>}
            <span className="muted clipped minor">{run.Error}</span>
          </div>
        </td>
        <td className="number minor">{count(run.Files)}</td>
        <td className="number optional">{bytes(run.Bytes)}</td>
        <td className="number optional">{count(run.Rows)}</td>
        <td className="number optional">{run.End && duration(Date.parse(run.End) - Date.parse(run.Start))}</td>
      </tr>
      {open && (
        <tr>
          <td colSpan={6} className="opened">
            <RunFiles flow={flow} run={run} />
          </td>
        </tr>
      )}
    </>
  );
}

export function Runs({ flow }: { flow: string }) {
  const { runs: shown, pages } = useQuery();
  const [busy, marks] = [shown !== "all", pages?.split(",") ?? []];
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
      <header className="row wraps">
        <h2>Runs</h2>
        <label className="row end muted">
          <input
            type="checkbox"
            checked={!busy}
            onChange={() => setQuery({ runs: busy ? "all" : undefined, pages: undefined })}
          />
          Show runs that found nothing
        </label>
      </header>
      {value.Runs.length > 0 ? (
        <table aria-label="Runs">
          <thead>
            <tr>
              <th>Started</th>
              <th>Result</th>
              <th className="number minor">Files</th>
              {["Data", "Rows", "Took"].map((name) => (
                <th key={name} className="number optional">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {value.Runs.map((run) => (
              <RunRow key={run.ID} flow={flow} run={run} />
            ))}
          </tbody>
        </table>
      ) : (
        <div className="empty">
          <Clock />
          {busy ? "No run has found anything yet." : "This flow has not run yet."}
        </div>
      )}
      <Pager
        marks={marks}
        next={value.More ? value.Runs.at(-1)?.ID : undefined}
        onTurn={(marks) => setQuery({ pages: marks.join() })}
      />
    </section>
  );
}
