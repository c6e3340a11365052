// The changes that can be made to a draft. Each returns a new one.

import type { Catalog, NodeType } from "../api/types";
import { outletsOf, typeOf } from "./catalog";
import { newKey, wireKey, type Draft, type FlowNode, type Point, type Wire } from "./draft";
import { asText, freeName, get, same, set, type JsonObject } from "./json";
import { behind, freePlace } from "./layout";
import { insert } from "./splicing";
import { bestOutlet, refusal, wiresFrom } from "./wiring";

export const idsOf = (draft: Draft) => draft.nodes.map((node) => node.id);

export function newNode(draft: Draft, type: NodeType): FlowNode {
  const firstWord = /^.[a-z]*/.exec(type.Name)?.[0].toLowerCase() ?? "node";
  const id = freeName(firstWord, idsOf(draft));
  return { key: newKey(), id, type: type.Name, settings: {}, note: "", disabled: false };
}

export const addWire = (draft: Draft, wire: Wire): Draft => ({ ...draft, wires: [...draft.wires, wire] });

export const cutWire = (draft: Draft, wire: Wire): Draft => ({
  ...draft,
  wires: draft.wires.filter((other) => wireKey(other) !== wireKey(wire)),
});

/** Adds a node to an outlet: into those of its wires that the node fits, or else as a branch. */
function addToOutlet(catalog: Catalog, draft: Draft, node: FlowNode, feed: Wire, into: Wire[]): Draft {
  const isRefused = refusal(catalog, draft, feed) !== undefined;
  return insert(catalog, draft, node, into) ?? (isRefused ? draft : addWire(draft, feed));
}

function place(catalog: Catalog, draft: Draft, node: FlowNode, after?: FlowNode): Draft {
  const position = node.position ?? freePlace(catalog, draft.nodes, node, after ? behind(after) : { x: 0, y: 0 });
  return { ...draft, nodes: [...draft.nodes, { ...node, position }] };
}

/** Adds a node behind another and before what that feeds, as far as the pins fit. */
export function addNode(catalog: Catalog, draft: Draft, node: FlowNode, after?: FlowNode): Draft {
  const type = typeOf(catalog, node);
  const outlet = after && type && bestOutlet(catalog, after, type, draft.wires);
  const added = place(catalog, draft, node, after);
  if (!outlet) return added;
  const feed = { from: after.key, pin: outlet.Name, to: node.key };
  return addToOutlet(catalog, added, node, feed, wiresFrom(draft.wires, after, outlet));
}

export function addToWire(catalog: Catalog, draft: Draft, node: FlowNode, wire: Wire): Draft {
  const after = draft.nodes.find(({ key }) => key === wire.from);
  const feed = { from: wire.from, pin: wire.pin, to: node.key };
  return addToOutlet(catalog, place(catalog, draft, node, after), node, feed, [wire]);
}

export const changeNode = (draft: Draft, key: string, change: Partial<FlowNode>): Draft => ({
  ...draft,
  nodes: draft.nodes.map((node) => (node.key === key ? { ...node, ...change } : node)),
});

/** Changes a node's settings. Wires follow an outlet that is renamed, and go with one that is removed. */
export function changeSettings(catalog: Catalog, draft: Draft, node: FlowNode, settings: JsonObject): Draft {
  const names = (of: FlowNode) => outletsOf(typeOf(catalog, of), of).map((pin) => pin.Name);
  const [before, after] = [names(node), names({ ...node, settings })];
  const gone = before.find((name) => !after.includes(name));
  const successor = after.find((name) => !before.includes(name));
  const wires = draft.wires.flatMap((wire) => {
    if (gone === undefined || wire.from !== node.key || !same(wire.pin, gone)) return [wire];
    return successor === undefined ? [] : [{ ...wire, pin: successor }];
  });
  return { ...changeNode(draft, node.key, { settings }), wires };
}

/** Points a setting that names something at its new name. */
export function retargeted(node: FlowNode, setting: string, newNameOf: (old: string) => string | undefined): FlowNode {
  const name = newNameOf(asText(get(node.settings, setting)));
  return name === undefined ? node : { ...node, settings: set(node.settings, setting, name) };
}

export function idRefusal(draft: Draft, node: FlowNode, id: string): string | undefined {
  if (id === "") return "A node needs an id.";
  if (id.includes(".")) return "An id cannot have a dot. Use - or _.";
  if (draft.nodes.some((other) => other.key !== node.key && same(other.id, id))) return "Another node has this id.";
  return undefined;
}

export function renameNode(draft: Draft, node: FlowNode, id: string): Draft {
  const { nodes } = changeNode(draft, node.key, { id });
  const newNameOf = (old: string) => (old !== "" && same(old, node.id) ? id : undefined);
  return { ...draft, nodes: nodes.map((other) => retargeted(other, "BatchScope", newNameOf)) };
}

export const moveNodes = (draft: Draft, positions: Map<string, Point>): Draft => ({
  ...draft,
  nodes: draft.nodes.map((node) => (positions.has(node.key) ? { ...node, position: positions.get(node.key) } : node)),
});
