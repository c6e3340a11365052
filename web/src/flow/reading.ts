// Sets a ReadFile and its decoder up to read a sample.

import type { Catalog, NodeType, Reading } from "../api/types";
import { declaredOutlets, inletOf, typeOf } from "./catalog";
import type { Draft, FlowNode } from "./draft";
import { addNode, changeNode, newNode } from "./edits";
import { asList, asObject, asText, get, objectOf, same, set, type JsonObject } from "./json";

const isReader = (node: FlowNode) => same(node.type, "ReadFile");

const isDecoder = (type: NodeType | undefined) =>
  inletOf(type)?.Types.join() === "FileStream" && declaredOutlets(type).some((pin) => pin.Types.includes("Records"));

export const takesSample = (catalog: Catalog, node: FlowNode) => isReader(node) || isDecoder(typeOf(catalog, node));

const feederOf = (draft: Draft, node: FlowNode) =>
  draft.nodes.find(({ key }) => draft.wires.some((wire) => wire.from === key && wire.to === node.key));

/** The node whose streams a ReadFile or a decoder has to read. */
export const streamerOf = (draft: Draft, node: FlowNode) => (isReader(node) ? node : feederOf(draft, node));

function readerOf(draft: Draft, node: FlowNode): FlowNode | undefined {
  const chain = new Set([node]);
  for (const link of chain) chain.add(feederOf(draft, link) ?? link);
  return [...chain].find(isReader);
}

/** The node itself if it is a decoder, or else the one that it feeds. */
export function decoderOf(catalog: Catalog, draft: Draft, node: FlowNode): FlowNode | undefined {
  const behind = draft.nodes.filter(({ key }) => draft.wires.some(({ from, to }) => from === node.key && to === key));
  return [node, ...behind].find((other) => isDecoder(typeOf(catalog, other)));
}

/** Adds the reading's settings. Columns that are listed already keep what they have. */
function withReading(settings: JsonObject, { Settings, Columns }: Reading): JsonObject {
  const listed = asList(get(settings, "Columns"));
  const isNew = (name: string) => !listed.some((column) => same(asText(get(asObject(column), "Name")), name));
  const added = Columns.filter(({ Name }) => isNew(Name));
  const found = Object.entries(asObject(Settings)).reduce((all, [name, value]) => set(all, name, value), settings);
  return added.length > 0 ? set(found, "Columns", [...listed, ...added]) : found;
}

/** Applies a reading at a ReadFile or a decoder. A decoder of another type is changed, and a missing one is added. */
export function applyReading(catalog: Catalog, draft: Draft, node: FlowNode, reading: Reading): Draft {
  const type = catalog.Nodes.find(({ Name }) => Name === reading.Type);
  if (!type) throw new Error(`This flowrun has no ${reading.Type}.`);
  const reader = readerOf(draft, node);
  const encoding = same(reading.Encoding, "UTF-8") ? undefined : reading.Encoding;
  const encoded = reader
    ? changeNode(draft, reader.key, { settings: set(reader.settings, "Encoding", encoding) })
    : draft;
  const decoder = decoderOf(catalog, draft, node);
  if (!decoder) return addNode(catalog, encoded, { ...newNode(draft, type), settings: withReading({}, reading) }, node);
  // Each format's Columns have fields of their own.
  const fits = (name: string) => !same(name, "Columns") && type.Settings.some(({ Name = "" }) => same(Name, name));
  const kept = Object.entries(decoder.settings).filter(([name]) => same(decoder.type, type.Name) || fits(name));
  return changeNode(encoded, decoder.key, { type: type.Name, settings: withReading(objectOf(kept), reading) });
}
