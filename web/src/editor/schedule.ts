import type { Schedule } from "../api/types";
import { plural } from "../ui/format";

const units = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000, millisecond: 1 };

function inWords(milliseconds: number): string {
  const parts = [];
  for (const [unit, size] of Object.entries(units)) {
    if (milliseconds >= size) parts.push(plural(Math.floor(milliseconds / size), unit));
    milliseconds %= size;
  }
  return parts.join(" and ").replace(/^1 (\w+)$/, "$1");
}

/** A sentence on when a timer fires, and its next times by the clock. */
export function describeSchedule({ Milliseconds, Zone, RunOnStart }: Schedule, next: string[]) {
  const start = RunOnStart ? "Runs when the flow is switched on, and then" : "While the flow is switched on, it runs";
  if (Milliseconds) return { sentence: `${start} every ${inWords(Milliseconds)}.`, times: [] };
  if (next.length === 0) return { sentence: "Runs only when you start it.", times: [] };
  const timeStyle = next.every((time) => Date.parse(time) % units.minute === 0) ? "short" : "medium";
  const format = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle, timeZone: Zone });
  return { sentence: `${start} next, in ${Zone} time:`, times: next.map((time) => format.format(new Date(time))) };
}
