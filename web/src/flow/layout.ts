// Where nodes go. A node continues the row of the first node that feeds it, and each further
// branch gets a row of its own, so that a pipeline reads as a straight line.

import type { Catalog } from "../api/types";
import { outletsOf, typeOf } from "./catalog";
import type { Draft, FlowNode, Point, Wire } from "./draft";
import { same } from "./json";
import { groupWires, inFlowOrder, reachedFrom } from "./wiring";

export const nodeWidth = 176;
const columnWidth = 248;
const rowGap = 88;

/** The height of a node with these outlets. Output sits in the heading; see styles/canvas.css. */
export const nodeHeight = (outlets: { Name: string }[]) =>
  72 + 18 * outlets.filter((pin) => pin.Name !== "Output").length;

const heightOf = (catalog: Catalog, node: FlowNode) => nodeHeight(outletsOf(typeOf(catalog, node), node));

function columnsOf(draft: Draft): Map<string, number> {
  const feeds = groupWires(draft, "to");
  const columns = new Map<string, number>();
  for (const { key } of inFlowOrder(draft)) {
    const before = (feeds.get(key) ?? []).map((wire) => columns.get(wire.from) ?? -1);
    columns.set(key, Math.max(-1, ...before) + 1);
  }
  return columns;
}

function rowsOf(catalog: Catalog, draft: Draft): FlowNode[][] {
  const leaving = groupWires(draft, "from");
  const waiting = new Map(draft.nodes.map((node) => [node.key, node]));
  const rows: FlowNode[][] = [];
  const visit = (key: string, row?: FlowNode[]) => {
    const node = waiting.get(key);
    if (!node) return;
    waiting.delete(key);
    if (!row) rows.push((row = []));
    row.push(node);
    const outlets = outletsOf(typeOf(catalog, node), node);
    const rank = (wire: Wire) => outlets.findIndex((pin) => same(pin.Name, wire.pin));
    const branches = (leaving.get(key) ?? []).filter((wire) => waiting.has(wire.to)).sort((a, b) => rank(a) - rank(b));
    for (const [index, wire] of branches.entries()) visit(wire.to, index === 0 ? row : undefined);
  };
  for (const node of inFlowOrder(draft)) visit(node.key);
  return rows;
}

/** Lays out the whole flow afresh. */
export function arranged(catalog: Catalog, draft: Draft): Draft {
  const columns = columnsOf(draft);
  const positions = new Map<string, Point>();
  let y = 0;
  for (const row of rowsOf(catalog, draft)) {
    for (const { key } of row) positions.set(key, { x: (columns.get(key) ?? 0) * columnWidth, y });
    y += Math.max(...row.map((node) => heightOf(catalog, node))) + rowGap;
  }
  return { ...draft, nodes: draft.nodes.map((node) => ({ ...node, position: positions.get(node.key) })) };
}

/** The first place at or below a point where the node covers no other. */
export function freePlace(catalog: Catalog, others: FlowNode[], node: FlowNode, wish: Point): Point {
  const inColumn = others
    .flatMap((other) => (other.position ? [{ ...other.position, height: heightOf(catalog, other) }] : []))
    .filter((other) => Math.abs(other.x - wish.x) < nodeWidth)
    .sort((a, b) => a.y - b.y);
  let y = wish.y;
  for (const other of inColumn) {
    if (y < other.y + other.height + rowGap && other.y < y + heightOf(catalog, node))
      y = other.y + other.height + rowGap;
  }
  return { x: wish.x, y };
}

export const behind = ({ position = { x: 0, y: 0 } }: FlowNode): Point => ({
  x: position.x + columnWidth,
  y: position.y,
});

/** Moves the nodes that follow one to the right, as far as it takes to clear it. */
export function makeRoom(draft: Draft, key: string): Draft {
  const following = reachedFrom(draft, key);
  following.delete(key);
  const xOf = (of: string) => draft.nodes.find((node) => node.key === of)?.position?.x ?? 0;
  const next = draft.wires.filter((wire) => wire.from === key).map((wire) => xOf(wire.to));
  const shift = xOf(key) + columnWidth - Math.min(...next);
  if (shift <= 0) return draft;
  const moved = ({ position, ...node }: FlowNode) => ({
    ...node,
    position: position && { ...position, x: position.x + shift },
  });
  return { ...draft, nodes: draft.nodes.map((node) => (following.has(node.key) ? moved(node) : node)) };
}

/** Finds a place for each node that the file's Layout leaves out. */
export function placed(catalog: Catalog, draft: Draft): Draft {
  if (draft.nodes.every((node) => !node.position)) return arranged(catalog, draft);
  const feeds = groupWires(draft, "to");
  const nodes = new Map(draft.nodes.map((node) => [node.key, node]));
  for (const node of inFlowOrder(draft).filter(({ position }) => !position)) {
    const feeder = nodes.get(feeds.get(node.key)?.[0]?.from ?? "");
    const position = freePlace(catalog, [...nodes.values()], node, feeder ? behind(feeder) : { x: 0, y: 0 });
    nodes.set(node.key, { ...node, position });
  }
  return { ...draft, nodes: [...nodes.values()] };
}
