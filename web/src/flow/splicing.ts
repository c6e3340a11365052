// Putting a node into a wire, and taking one out of a chain, so that what flowed before still does.

import type { Catalog, Pin } from "../api/types";
import { carries, inletOf, outletsOf, typeOf } from "./catalog";
import { wireKey, type Draft, type FlowNode, type Point, type Wire } from "./draft";
import { same } from "./json";
import { behind, freePlace, makeRoom } from "./layout";
import { fits, isMain, refusal } from "./wiring";

const nodeAt = (draft: Draft, key: string) => draft.nodes.find((node) => node.key === key);

function outletOf(catalog: Catalog, draft: Draft, wire: Wire): Pin | undefined {
  const from = nodeAt(draft, wire.from);
  return from && outletsOf(typeOf(catalog, from), from).find((pin) => same(pin.Name, wire.pin));
}

/** Whether an outlet can feed the end of a wire in its place. A node that takes anything must get what it got. */
function canTakeOver(catalog: Catalog, draft: Draft, outlet: Pin, wire: Wire): boolean {
  const to = nodeAt(draft, wire.to);
  const inlet = to && inletOf(typeOf(catalog, to));
  const wanted = inlet && carries(inlet) === "anything" ? outletOf(catalog, draft, wire) : inlet;
  return wanted !== undefined && fits(outlet, wanted);
}

/** The outlet by which a node, if it were put into a wire, would pass on what it gets. */
export function passage(catalog: Catalog, draft: Draft, node: FlowNode, wire: Wire): Pin | undefined {
  const type = typeOf(catalog, node);
  const [inlet, given] = [inletOf(type), outletOf(catalog, draft, wire)];
  if (inlet?.Kind !== "input" || !given || !fits(given, inlet)) return undefined;
  return outletsOf(type, node).find((outlet) => isMain(outlet) && canTakeOver(catalog, draft, outlet, wire));
}

/**
 * Puts a node of the draft into those of one outlet's wires that it fits. It goes behind that outlet's node, and what
 * follows moves out of its way. Returns undefined if it fits none.
 */
export function insert(catalog: Catalog, draft: Draft, node: FlowNode, into: Wire[]): Draft | undefined {
  const diverted = new Map<string, Wire>();
  for (const wire of into) {
    const pin = passage(catalog, draft, node, wire);
    if (pin) diverted.set(wireKey(wire), { from: node.key, pin: pin.Name, to: wire.to });
  }
  const first = draft.wires.find((wire) => diverted.has(wireKey(wire)));
  const feeder = first && nodeAt(draft, first.from);
  if (!feeder) return undefined;
  const wires = draft.wires.flatMap((wire) => {
    const onward = diverted.get(wireKey(wire)) ?? wire;
    return wire === first ? [{ from: wire.from, pin: wire.pin, to: node.key }, onward] : [onward];
  });
  const at = (of: Draft, position: Point): Draft => ({
    ...of,
    nodes: of.nodes.map((other) => (other.key === node.key ? { ...other, position } : other)),
  });
  const wish = { x: behind(feeder).x, y: nodeAt(draft, first.to)?.position?.y ?? 0 };
  const roomy = makeRoom(at({ ...draft, wires }, wish), node.key);
  const others = roomy.nodes.filter((other) => other.key !== node.key);
  return at(roomy, freePlace(catalog, others, node, wish));
}

/**
 * The wires by which what enters a removed node leaves the removed ones. A node that shares its rows
 * out among several wired outlets has none, as each of those would then get all rows.
 */
function exits(catalog: Catalog, draft: Draft, removed: ReadonlySet<string>, entered: string): Wire[] {
  const found: Wire[] = [];
  const visited = new Set([entered]);
  for (const key of visited) {
    const leaving = draft.wires.filter((wire) => {
      const outlet = wire.from === key && outletOf(catalog, draft, wire);
      return outlet && isMain(outlet);
    });
    if (new Set(leaving.map((wire) => wire.pin.toLowerCase())).size > 1) continue;
    for (const wire of leaving) {
      if (removed.has(wire.to)) visited.add(wire.to);
      else found.push(wire);
    }
  }
  return found;
}

/** Removes nodes and wires by their keys. What fed a removed node now feeds what that fed, if it fits. */
export function remove(catalog: Catalog, draft: Draft, keys: ReadonlySet<string>): Draft {
  const stays = (wire: Wire) => !keys.has(wire.from) && !keys.has(wire.to) && !keys.has(wireKey(wire));
  const nodes = draft.nodes.filter((node) => !keys.has(node.key));
  const kept = draft.wires.filter(stays);
  const wires: Wire[] = [];
  for (const wire of draft.wires) {
    if (stays(wire)) wires.push(wire);
    const outlet = !keys.has(wire.from) && keys.has(wire.to) && outletOf(catalog, draft, wire);
    if (!outlet) continue;
    for (const exit of exits(catalog, draft, keys, wire.to)) {
      const joined = { from: wire.from, pin: wire.pin, to: exit.to };
      const isRefused = refusal(catalog, { ...draft, wires: [...kept, ...wires] }, joined) !== undefined;
      if (!isRefused && canTakeOver(catalog, draft, outlet, exit)) wires.push(joined);
    }
  }
  return { ...draft, nodes, wires };
}
