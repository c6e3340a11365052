// What is copied is a small flow file, so it can be pasted into another flow, or into a text editor.

import type { Catalog } from "../api/types";
import { readDraft, writeDraft, type Draft } from "./draft";
import { idsOf, retargeted } from "./edits";
import { equal, freeName, get, keyOf, parseJson, same, type JsonObject } from "./json";
import { nodeHeight, placed } from "./layout";
import { renameConnection, renameParam, usedConnections, usedParams } from "./references";

const only = (object: JsonObject, names: string[]) =>
  Object.fromEntries(Object.entries(object).filter(([key]) => names.some((name) => same(name, key))));

/** The nodes with these keys, and the wires, connections and parameters that they need. */
export function copyText(catalog: Catalog, draft: Draft, keys: ReadonlySet<string>): string {
  const nodes = draft.nodes.filter((node) => keys.has(node.key));
  const wires = draft.wires.filter((wire) => keys.has(wire.from) && keys.has(wire.to));
  const connections = only(draft.connections, usedConnections(catalog, { ...draft, nodes }));
  const params = only(draft.params, usedParams(catalog, { ...draft, nodes, connections, source: {} }));
  return JSON.stringify(writeDraft({ nodes, wires, connections, params, strayWires: [], source: {} }), null, 2);
}

/** Reads copied nodes. Returns undefined for any other text. */
export function readCopy(catalog: Catalog, text: string): Draft | undefined {
  try {
    const copy = readDraft(parseJson(text));
    return copy.nodes.length > 0 ? placed(catalog, copy) : undefined;
  } catch {
    return undefined;
  }
}

const shared = [
  { part: "params", kind: "parameter", rename: renameParam },
  { part: "connections", kind: "connection", rename: renameConnection },
] as const;

interface Rename {
  kind: string;
  from: string;
  to: string;
}

/**
 * Renames each parameter and connection of a copy that the draft has with another value. As one can name the other,
 * a rename may call for the next.
 */
function keptApart(catalog: Catalog, draft: Draft, copy: Draft, renames: Rename[] = []): [Draft, Rename[]] {
  for (const { part, kind, rename } of shared) {
    for (const [from, value] of Object.entries(copy[part])) {
      const others = Object.keys(draft[part]).filter((name) => !equal(get(draft[part], name), value ?? undefined));
      if (!others.some((name) => same(name, from))) continue;
      const to = freeName(from, [...others, ...Object.keys(copy[part]), ...renames.map((done) => done.from)]);
      return keptApart(catalog, draft, rename(catalog, copy, from, to), [...renames, { kind, from, to }]);
    }
  }
  return [copy, renames];
}

/** Adds a copy below what is there. It keeps its own meaning: what the draft has under the same names is not used. */
export function paste(catalog: Catalog, draft: Draft, copied: Draft) {
  const [copy, renames] = keptApart(catalog, draft, copied);
  return { draft: append(draft, copy), renames };
}

/** Gives the copy's nodes new ids where their own are taken. */
function append(draft: Draft, copy: Draft): Draft {
  const tops = (of: Draft) => of.nodes.map((node) => node.position?.y ?? 0);
  const shift = draft.nodes.length > 0 ? Math.max(...tops(draft)) + 3 * nodeHeight([]) - Math.min(...tops(copy)) : 0;
  const taken = idsOf(draft);
  const newIds = new Map<string, string>();
  const nodes = copy.nodes.map((node) => {
    const id = freeName(node.id, taken);
    taken.push(id);
    newIds.set(node.id.toLowerCase(), id);
    return { ...node, id, position: { x: node.position?.x ?? 0, y: (node.position?.y ?? 0) + shift } };
  });
  const missing = (part: "params" | "connections") =>
    Object.fromEntries(Object.entries(copy[part]).filter(([name]) => keyOf(draft[part], name) === undefined));
  return {
    ...draft,
    nodes: [
      ...draft.nodes,
      ...nodes.map((node) => retargeted(node, "BatchScope", (id) => newIds.get(id.toLowerCase()))),
    ],
    wires: [...draft.wires, ...copy.wires],
    params: { ...draft.params, ...missing("params") },
    connections: { ...draft.connections, ...missing("connections") },
  };
}
