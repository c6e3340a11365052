// What the node declarations say about a node of a draft.

import type { Catalog, NodeType, Pin, Setting } from "../api/types";
import type { FlowNode } from "./draft";
import { asObject, asText, get, same, type Json, type JsonObject } from "./json";

export const typeOf = (catalog: Catalog, node: FlowNode) => catalog.Nodes.find((type) => same(type.Name, node.type));

const isInlet = (pin: Pin) => pin.Kind === "start" || pin.Kind === "input";

export const inletOf = (type: NodeType | undefined) => type?.Pins.find(isInlet);

export const declaredOutlets = (type: NodeType | undefined) => type?.Pins.filter((pin) => !isInlet(pin)) ?? [];

/** The outlets that the node's settings name, such as routes, and then the declared ones. */
export function outletsOf(type: NodeType | undefined, node: FlowNode): Pin[] {
  const named = (type?.Settings ?? [])
    .filter((setting) => setting.Outlets)
    .flatMap((setting) => Object.entries(asObject(get(node.settings, setting.Name ?? ""))))
    .map(([Name, condition]): Pin => ({ Name, Kind: "output", Types: ["Records"], Doc: asText(condition) }));
  return [...named, ...declaredOutlets(type)];
}

export const settingOf = (type: NodeType | undefined, name: string) =>
  type?.Settings.find((setting) => setting.Name === name);

export const namesConnection = (setting: Setting | undefined) =>
  setting?.Type === "connection" || setting?.Name === "Connection";

export const isExpression = (value: Json | undefined): value is string =>
  typeof value === "string" && value.startsWith("=") && !value.startsWith("==");

/** The choice that a dropdown's value stands for: by name, by number, or by default. */
export function choiceOf(setting: Setting | undefined, value: Json | undefined): string | undefined {
  const given = asText(value ?? setting?.Default).trim();
  return setting?.Choices?.find((choice, index) => same(choice, given) || String(index + 1) === given);
}

export const valueNames = {
  NoInputData: "a signal",
  FileInfo: "a file",
  FileList: "a list of files",
  FileStream: "a stream",
  Records: "rows",
  Error: "an error",
};

/** What a pin takes or gives, in words. */
export const carries = (pin: Pin) =>
  pin.Types.length >= Object.keys(valueNames).length
    ? "anything"
    : pin.Types.map((type) => valueNames[type]).join(" or ");

/** A value, or that of the parameter which it names. Undefined for any other expression. */
export function literalOf(value: Json | undefined, params: JsonObject): Json | undefined {
  if (!isExpression(value)) return value;
  const name = /^=\s*Params\.(\w+)\s*$/.exec(value)?.[1];
  return name === undefined ? undefined : get(params, name);
}
