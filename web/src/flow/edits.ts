// The changes that can be made to a draft. Each returns a new one.

import type { Catalog, NodeType } from "../api/types";
import { outletsOf, typeOf } from "./catalog";
import { newKey, wireKey, type Draft, type FlowNode, type Point, type Wire } from "./draft";
import { asText, freeName, get, renamed, same, set, type JsonObject } from "./json";
import { behind, freePlace } from "./layout";
import { bestOutlet } from "./wiring";

export const idsOf = (draft: Draft) => draft.nodes.map((node) => node.id);

export function newNode(draft: Draft, type: NodeType): FlowNode {
  const firstWord = /^.[a-z]*/.exec(type.Name)?.[0].toLowerCase() ?? "node";
  const id = freeName(firstWord, idsOf(draft));
  return { key: newKey(), id, type: type.Name, settings: {}, note: "", disabled: false };
}

export const addWire = (draft: Draft, wire: Wire): Draft => ({ ...draft, wires: [...draft.wires, wire] });

/** Adds a node behind another, wired to it if a pin fits. A node that has a position keeps it. */
export function addNode(catalog: Catalog, draft: Draft, node: FlowNode, after?: FlowNode): Draft {
  const type = typeOf(catalog, node);
  const outlet = after && type && bestOutlet(catalog, after, type);
  const position = node.position ?? freePlace(catalog, draft.nodes, node, after ? behind(after) : { x: 0, y: 0 });
  const added = { ...draft, nodes: [...draft.nodes, { ...node, position }] };
  return outlet ? addWire(added, { from: after.key, pin: outlet.Name, to: node.key }) : added;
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

export function renameConnection(draft: Draft, from: string, to: string): Draft {
  const nodes = draft.nodes.map((node) => retargeted(node, "Connection", (old) => (same(old, from) ? to : undefined)));
  return { ...draft, nodes, connections: renamed(draft.connections, from, to) };
}

export const moveNodes = (draft: Draft, positions: Map<string, Point>): Draft => ({
  ...draft,
  nodes: draft.nodes.map((node) => (positions.has(node.key) ? { ...node, position: positions.get(node.key) } : node)),
});

/** Removes nodes and wires by their keys, and the wires of those nodes. */
export const remove = (draft: Draft, keys: ReadonlySet<string>): Draft => ({
  ...draft,
  nodes: draft.nodes.filter((node) => !keys.has(node.key)),
  wires: draft.wires.filter((wire) => ![wire.from, wire.to, wireKey(wire)].some((key) => keys.has(key))),
});
