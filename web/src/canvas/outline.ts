// The outline of a batch follows its wires, so that it never takes in a node that merely stands near.

import type { Point } from "../flow/draft";
import { nodeWidth } from "../flow/layout";
import type { Box } from "./useGraph";

const statusHeight = 14;

type Rect = Point & { width: number; height: number };

const corners = ({ x, y, width, height }: Rect): Point[] => [
  { x, y },
  { x: x + width, y },
  { x, y: y + height },
  { x: x + width, y: y + height },
];

function halfHull(points: Point[]): Point[] {
  const hull: Point[] = [];
  const bendsBack = (c: Point, [a, b] = hull.slice(-2)) =>
    a !== undefined && b !== undefined && (b.x - a.x) * (c.y - a.y) <= (b.y - a.y) * (c.x - a.x);
  for (const point of points) {
    while (bendsBack(point)) hull.pop();
    hull.push(point);
  }
  return hull.slice(0, -1);
}

/** An SVG path around some rectangles, as tight as a rubber band. */
function around(rects: Rect[]): string {
  const points = rects.flatMap(corners).sort((a, b) => a.x - b.x || a.y - b.y);
  return `M${[...halfHull(points), ...halfHull(points.toReversed())].map(({ x, y }) => `${x} ${y}`).join("L")}Z`;
}

/** An SVG path around each group of nodes. Nodes in a row count as equally high, for a straight edge. */
export function outline(groups: string[][], boxes: Map<string, Box>): string {
  const members = groups.map((keys) => keys.flatMap((key) => boxes.get(key) ?? [])).filter((group) => group.length > 0);
  const heights = new Map<number, number>();
  for (const { position, height = 0 } of members.flat()) {
    heights.set(position.y, Math.max(height + statusHeight, heights.get(position.y) ?? 0));
  }
  const rectOf = ({ position }: Box) => ({ ...position, width: nodeWidth, height: heights.get(position.y) ?? 0 });
  return members.map((group) => around(group.map(rectOf))).join("");
}
