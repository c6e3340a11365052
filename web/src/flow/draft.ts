// A draft is a flow file in the shape that the editor works on. Each part remembers its source, so
// that what was not edited is written back as it was.

import type { FlowDocument } from "../api/types";
import { asList, asObject, asText, equal, get, same, set, unlessEmpty, type JsonObject } from "./json";

export interface Point {
  x: number;
  y: number;
}

export type FlowNode = {
  /** Stays the same when the id is changed. */
  key: string;
  id: string;
  type: string;
  settings: JsonObject;
  note: string;
  disabled: boolean;
  position?: Point;
  source?: JsonObject;
};

/** A wire from one node's outlet to another's inlet, with the nodes given by key. */
export interface Wire {
  from: string;
  pin: string;
  to: string;
  source?: JsonObject;
}

export interface Draft {
  nodes: FlowNode[];
  wires: Wire[];
  /** Wires that name a node which does not exist. They cannot be drawn. */
  strayWires: JsonObject[];
  params: JsonObject;
  connections: JsonObject;
  source: JsonObject;
  /** That of the file which it was read from, and which has the comments of its parts. */
  revision?: string;
}

export const newKey = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export const wireKey = (wire: Wire) => `${wire.from}.${wire.pin.toLowerCase()}>${wire.to}`;

function readEnd(wire: JsonObject, side: "From" | "To") {
  const [node = "", ...pin] = asText(get(wire, side)).split(".");
  return { node: node.trim(), pin: pin.join(".").trim() };
}

function readNode(source: JsonObject, layout: JsonObject, unusedKeys: Map<string, string>): FlowNode {
  const id = asText(get(source, "Id")).trim();
  const [x, y] = asList(get(layout, id));
  const key = unusedKeys.get(id) ?? newKey();
  unusedKeys.delete(id);
  return {
    key,
    id,
    type: asText(get(source, "Type")).trim(),
    settings: asObject(get(source, "Settings")),
    note: asText(get(source, "Note")),
    disabled: get(source, "Disabled") === true,
    position: typeof x === "number" && typeof y === "number" ? { x, y } : undefined,
    source,
  };
}

/** Reads a flow. A node that an earlier draft has under the same id keeps its key; the last draft decides. */
export function readDraft(flow: unknown, ...earlier: Draft[]): Draft {
  const source = asObject(flow);
  const idsByKey = new Map(earlier.flatMap((draft) => draft.nodes).map((node) => [node.key, node.id]));
  const unusedKeys = new Map(earlier.flatMap((draft) => draft.nodes).map((node) => [node.id, node.key]));
  for (const [id, key] of unusedKeys) if (idsByKey.get(key) !== id) unusedKeys.delete(id); // it was renamed
  const layout = asObject(get(source, "Layout"));
  const nodes = asList(get(source, "Nodes")).map((node) => readNode(asObject(node), layout, unusedKeys));
  const keys = new Map([...nodes].reverse().map((node) => [node.id.toLowerCase(), node.key]));
  const wires: Wire[] = [];
  const strayWires: JsonObject[] = [];
  for (const wire of asList(get(source, "Wires")).map(asObject)) {
    const start = readEnd(wire, "From");
    const from = keys.get(start.node.toLowerCase());
    const to = keys.get(readEnd(wire, "To").node.toLowerCase());
    if (from && to) wires.push({ from, pin: start.pin || "Output", to, source: wire });
    else strayWires.push(wire);
  }
  const params = asObject(get(source, "Params"));
  return { nodes, wires, strayWires, params, connections: asObject(get(source, "Connections")), source };
}

function writeNode(node: FlowNode): JsonObject {
  let written = set(set(node.source ?? {}, "Id", node.id), "Type", node.type);
  written = set(written, "Note", node.note || undefined);
  written = set(written, "Disabled", node.disabled || undefined);
  return set(written, "Settings", unlessEmpty(node.settings));
}

function writeWire(wire: Wire, ids: Map<string, string>): JsonObject {
  const [from = "", to = ""] = [ids.get(wire.from), ids.get(wire.to)];
  let written = wire.source ?? {};
  const start = readEnd(written, "From");
  if (!same(start.node, from) || !same(start.pin || "Output", wire.pin)) {
    written = set(written, "From", same(wire.pin, "Output") ? from : `${from}.${wire.pin}`);
  }
  return same(readEnd(written, "To").node, to) ? written : set(written, "To", to);
}

/** The flow without its layout: all that decides what it does. */
export function writeLogic(draft: Draft): FlowDocument {
  const ids = new Map(draft.nodes.map((node) => [node.key, node.id]));
  let written = set(draft.source, "Layout", undefined);
  written = set(written, "Params", unlessEmpty(draft.params));
  written = set(written, "Connections", unlessEmpty(draft.connections));
  written = set(written, "Nodes", draft.nodes.map(writeNode));
  written = set(written, "Wires", [...draft.wires.map((wire) => writeWire(wire, ids)), ...draft.strayWires]);
  return written as unknown as FlowDocument;
}

/** The whole flow. Given the saved draft, it tells which nodes were renamed since. */
export function writeDraft(draft: Draft, saved?: Draft): FlowDocument {
  const flow = writeLogic(draft);
  const savedIds = new Map(saved?.nodes.map((node) => [node.key, node.id]));
  const Nodes = flow.Nodes.map((node, index) => {
    const Was = savedIds.get(draft.nodes[index]?.key ?? "");
    return Was === undefined || Was === node.Id ? node : { ...node, Was };
  });
  const places = draft.nodes.flatMap(({ id, position }): [string, number[]][] =>
    position ? [[id, [Math.round(position.x), Math.round(position.y)]]] : [],
  );
  return { ...flow, Nodes, Layout: unlessEmpty(Object.fromEntries(places)) };
}

/** The parts of the flow by name, as the file's own order of them is kept in any case. */
const partsOf = (draft: Draft) => Object.entries(writeDraft(draft)).sort(([a], [b]) => a.localeCompare(b));

/** Whether two drafts would be saved as the same file. */
export const isSame = (a: Draft, b: Draft) => a === b || equal(partsOf(a), partsOf(b));
