// Which wires may be drawn. The engine has the last word; this answers while the pointer moves.

import type { Catalog, NodeType, Pin } from "../api/types";
import { carries, declaredOutlets, inletOf, outletsOf, typeOf } from "./catalog";
import { wireKey, type Draft, type FlowNode, type Wire } from "./draft";
import { same } from "./json";

export const fits = (outlet: Pin, inlet: Pin) => outlet.Types.every((type) => inlet.Types.includes(type));

/** Whether an outlet gives what its node is there for, and no signal, error or rejected row. */
export const isMain = (outlet: Pin) =>
  outlet.Kind === "output" && outlet.Name !== "Rejected" && !outlet.Types.includes("Error");

/** The outlet of a node that best feeds a node of the given type. Of several routes, that is the first without a wire. */
export function bestOutlet(catalog: Catalog, from: FlowNode, to: NodeType, wires: Wire[] = []): Pin | undefined {
  const inlet = inletOf(to);
  if (!inlet) return undefined;
  const fitting = outletsOf(typeOf(catalog, from), from).filter((outlet) => fits(outlet, inlet));
  if (carries(inlet) === "anything") return fitting.find((outlet) => outlet.Kind === "continue") ?? fitting[0];
  const isFree = (outlet: Pin) => wiresFrom(wires, from, outlet).length === 0;
  const isAlternative = (outlet: Pin) => isMain(outlet) && outlet.Types.includes("Records");
  return fitting.filter(isAlternative).find(isFree) ?? fitting[0];
}

export const wiresFrom = (wires: Wire[], node: FlowNode, outlet: Pin) =>
  wires.filter((wire) => wire.from === node.key && same(wire.pin, outlet.Name));

/** The shortest chain of node types that turns what an outlet gives into what an inlet takes. */
function adapters(catalog: Catalog, outlet: Pin, inlet: Pin): string[] {
  const routes = [{ gives: outlet, through: [] as string[] }];
  for (const route of routes) {
    for (const type of catalog.Nodes) {
      const takes = inletOf(type);
      const gives = declaredOutlets(type).find((pin) => pin.Name === "Output");
      if (type.Role !== "processor" || !takes || !gives || !fits(route.gives, takes)) continue;
      const through = [...route.through, type.Name];
      if (fits(gives, inlet)) return through;
      if (!routes.some((known) => fits(known.gives, gives))) routes.push({ gives, through });
    }
  }
  return [];
}

/** The keys of a node and of all that it leads to. */
export function reachedFrom(draft: Draft, from: string): Set<string> {
  const reached = new Set([from]);
  for (const key of reached) {
    for (const wire of draft.wires) if (wire.from === key) reached.add(wire.to);
  }
  return reached;
}

/** Says why a wire cannot be added, or returns undefined when it can. */
export function refusal(catalog: Catalog, draft: Draft, wire: Wire): string | undefined {
  const from = draft.nodes.find((node) => node.key === wire.from);
  const to = draft.nodes.find((node) => node.key === wire.to);
  if (!from || !to) return "A wire needs a node at each end.";
  const outlet = outletsOf(typeOf(catalog, from), from).find((pin) => same(pin.Name, wire.pin));
  const inlet = inletOf(typeOf(catalog, to));
  if (!outlet) return `${from.id} has no outlet ${wire.pin}.`;
  if (!inlet) return `${to.id} has no inlet.`;
  if (!fits(outlet, inlet)) {
    const between = adapters(catalog, outlet, inlet);
    const remedy = between.length > 0 ? ` Put a ${between.join(" and a ")} between them.` : "";
    return `${from.id}.${outlet.Name} gives ${carries(outlet)}, but ${to.id} takes ${carries(inlet)}.${remedy}`;
  }
  if (draft.wires.some((other) => wireKey(other) === wireKey(wire))) {
    return "These pins are wired already. A second wire would double every value.";
  }
  if (reachedFrom(draft, to.key).has(from.key))
    return "This wire would close a loop. Let a Timer repeat the flow instead.";
  return undefined;
}

export function groupWires(draft: Draft, end: "from" | "to"): Map<string, Wire[]> {
  const groups = new Map(draft.nodes.map((node) => [node.key, [] as Wire[]]));
  for (const wire of draft.wires) groups.get(wire[end])?.push(wire);
  return groups;
}

/** The nodes in an order in which every wire leads forward, but for one that closes a loop. */
export function inFlowOrder(draft: Draft): FlowNode[] {
  const feeds = groupWires(draft, "to");
  const waiting = new Map(draft.nodes.map((node) => [node.key, node]));
  const ordered: FlowNode[] = [];
  const visit = (key: string) => {
    const node = waiting.get(key);
    if (!node) return;
    waiting.delete(key);
    for (const wire of feeds.get(key) ?? []) visit(wire.from);
    ordered.push(node);
  };
  for (const node of draft.nodes) visit(node.key);
  return ordered;
}
