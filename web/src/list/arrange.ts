// Which flows the list shows, and in what order.

import type { FlowStatus } from "../api/types";
import { tones, type Standing } from "./standing";

export interface Listed {
  status: FlowStatus;
  standing: Standing;
}

export const filters = {
  all: { label: "All", keeps: () => true },
  attention: { label: "Troubled", keeps: ({ standing }) => standing.needsAttention || standing.tone === "warning" },
  running: { label: "Running", keeps: ({ status }) => status.State === "running" },
  paused: { label: "Paused", keeps: ({ status }) => status.Paused },
} satisfies Record<string, { label: string; keeps: (flow: Listed) => boolean }>;

const timeOf = (iso: string | undefined, missing: number) => (iso ? Date.parse(iso) : missing);

/** Flows with the same key are in the order of their names. */
export const orders = {
  name: { label: "By name", key: () => 0 },
  status: { label: "Worst first", key: ({ standing }) => tones.indexOf(standing.tone) },
  file: { label: "Longest without a file", key: ({ status }) => timeOf(status.LastFile, 0) },
  next: { label: "Next to run", key: ({ status }) => timeOf(status.NextRun, Number.MAX_SAFE_INTEGER) },
} satisfies Record<string, { label: string; key: (flow: Listed) => number }>;

/** Sorts the flows, and gathers the instances of each file at the place of the first. */
export function arrange(flows: Listed[], order: keyof typeof orders): [file: string, flows: Listed[]][] {
  const { key } = orders[order];
  const byName = (a: Listed, b: Listed) => a.status.Id.localeCompare(b.status.Id, undefined, { numeric: true });
  const files = new Map<string, Listed[]>();
  for (const flow of flows.toSorted((a, b) => key(a) - key(b) || byName(a, b)))
    files.set(flow.status.File, [...(files.get(flow.status.File) ?? []), flow]);
  return [...files];
}
