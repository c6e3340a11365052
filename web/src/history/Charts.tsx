import { useCallback, useState } from "react";
import { answer, api } from "../api/client";
import { useRunStamp } from "../api/live";
import type { Totals } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { bytes, count } from "../ui/format";
import { Notice } from "../ui/Notice";
import { ranges, type Range } from "./ranges";

const startOf = (iso: string) =>
  new Date(iso).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

interface ChartProps {
  title: string;
  measure: "Files" | "Bytes" | "FailedRuns";
  buckets: Totals["Buckets"];
  range: Range;
}

function Chart({ title, measure, buckets, range }: ChartProps) {
  const [pointed, setPointed] = useState<number>();
  const values = buckets.map((bucket) => bucket[measure]);
  const highest = Math.max(...values, 1);
  const bucket = pointed === undefined ? undefined : buckets[pointed];
  const format = measure === "Bytes" ? bytes : count;
  return (
    <figure className={`card chart ${measure}`} aria-label={title}>
      <figcaption>
        <span className="muted">{title}</span>
        <strong>{format(values.reduce((sum, value) => sum + value, 0))}</strong>
      </figcaption>
      <div className="bars" onPointerLeave={() => setPointed(undefined)}>
        {values.map((value, index) => (
          <div key={index} onPointerEnter={() => setPointed(index)}>
            <div className={value > 0 ? "bar" : "bar zero"} style={{ height: `${(100 * value) / highest}%` }} />
          </div>
        ))}
      </div>
      <div className="axis">
        <span>{bucket ? `From ${startOf(bucket.Start)}` : `${ranges[range]} ago`}</span>
        <span>{bucket ? format(bucket[measure]) : "now"}</span>
      </div>
    </figure>
  );
}

export function Charts({ flow, range }: { flow?: string; range: Range }) {
  const load = useCallback(
    (signal: AbortSignal) => answer(api.GET("/api/totals", { params: { query: { flow, range } }, signal })),
    [flow, range],
  );
  const { value, error } = useLoaded(load, useRunStamp(flow));
  if (error) return <Notice tone="error">{error}</Notice>;
  const shared = { buckets: value?.Buckets ?? [], range };
  return (
    <div className="charts">
      <Chart title="Files" measure="Files" {...shared} />
      <Chart title="Data" measure="Bytes" {...shared} />
      <Chart title="Failed runs" measure="FailedRuns" {...shared} />
    </div>
  );
}
