import { useCallback, useState } from "react";
import { answer, api } from "../api/client";
import { useRunStamp } from "../api/live";
import { useLoaded } from "../api/useLoaded";
import { linkTo } from "../route";
import { Card } from "../ui/Card";
import { count, dateTime } from "../ui/format";
import { ranges, type Range } from "./ranges";

const shownAtFirst = 5;

/** The failed runs of all flows, or of one file's instances, whether or not they have recovered since. */
export function Failures({ flow, range }: { flow?: string; range: Range }) {
  const [showsAll, setShowsAll] = useState(false);
  const load = useCallback(
    (signal: AbortSignal) => answer(api.GET("/api/failures", { params: { query: { flow, range } }, signal })),
    [flow, range],
  );
  const { value: failures = [], error } = useLoaded(load, useRunStamp(flow));
  if (failures.length === 0 && !error) return null;
  return (
    <Card title="Failures" about={`in the last ${ranges[range]}`} error={error}>
      <ul className="items">
        {failures.slice(0, showsAll ? undefined : shownAtFirst).map(({ Flow, Run: run }) => (
          <li key={`${Flow}/${run.ID}`}>
            <div className="row wraps">
              <a
                className="title wrapped"
                href={linkTo({ page: "history", flow: Flow }, { run: run.ID })}
                aria-label={`Failed run of ${Flow}`}
              >
                {Flow}
              </a>
              <span className="muted">
                {dateTime(run.Start)}
                {run.First && ` · ${count((run.Repeats ?? 0) + 1)} times since ${dateTime(run.First)}`}
              </span>
            </div>
            <p className="wrapped">{run.Error ?? "Its process ended before the run did."}</p>
          </li>
        ))}
      </ul>
      {failures.length > shownAtFirst && (
        <footer>
          <button className="link" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Show fewer" : `Show all ${count(failures.length)}`}
          </button>
        </footer>
      )}
    </Card>
  );
}
