// The line of a wire. One that would lie hidden behind the nodes of its row goes over them.

import { getBezierPath, type EdgeProps } from "@xyflow/react";
import type { FlowNode } from "../flow/draft";
import { nodeHeight, nodeWidth } from "../flow/layout";

const clearance = 40;
const bend = 48;

/** The height at which a wire passes over the nodes between its ends, if there are any. */
export function laneOf(
  nodes: FlowNode[],
  { position: from }: FlowNode,
  { position: to }: FlowNode,
): number | undefined {
  if (!from || !to || to.x - from.x < 2 * nodeWidth) return undefined;
  const isLevel = (y: number) => [from, to].every((end) => Math.abs(end.y - y) < nodeHeight([]) / 2);
  const tops = nodes.flatMap(({ position: at }) => (at && from.x < at.x && at.x < to.x && isLevel(at.y) ? at.y : []));
  return tops.length > 0 ? Math.min(...tops) - clearance : undefined;
}

type Ends = Pick<EdgeProps, `${"source" | "target"}${"X" | "Y" | "Position"}`>;

/** An SVG path, and its middle. */
export function wirePath(ends: Ends, lane: number | undefined): [path: string, x: number, y: number] {
  if (lane === undefined) {
    const [path, x, y] = getBezierPath(ends);
    return [path, x, y];
  }
  const { sourceX: x1, sourceY: y1, targetX: x2, targetY: y2 } = ends;
  const up = `C${x1 + bend / 2},${y1} ${x1 + bend / 2},${lane} ${x1 + bend},${lane}`;
  const down = `C${x2 - bend / 2},${lane} ${x2 - bend / 2},${y2} ${x2},${y2}`;
  return [`M${x1},${y1} ${up} H${x2 - bend} ${down}`, (x1 + x2) / 2, lane];
}
