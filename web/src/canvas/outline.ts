// The outline of a batch follows its wires, so that it never takes in a node that merely stands near.

import type { Point } from "../flow/draft";

export type Rect = Point & { width: number; height: number };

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
export function around(rects: Rect[]): string {
  const points = rects.flatMap(corners).sort((a, b) => a.x - b.x || a.y - b.y);
  return `M${[...halfHull(points), ...halfHull(points.toReversed())].map(({ x, y }) => `${x} ${y}`).join("L")}Z`;
}
