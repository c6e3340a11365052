import type { NodeType, Setting } from "../api/types";
import { choiceOf, literalOf } from "../flow/catalog";
import type { FlowNode } from "../flow/draft";
import { asList, asText, get, isObject, type Json, type JsonObject } from "../flow/json";
import { isKept } from "../forms/values";
import { label } from "../ui/format";
import { takesUploads } from "./kinds";

function shown(setting: Setting, value: Json): string {
  if (isObject(value)) return Object.keys(value).join(", ");
  if (typeof value === "boolean") return `${label(setting.Name ?? "")}: ${value ? "yes" : "no"}`;
  const items = asList(value).map((item) =>
    asText(isObject(item) ? (get(item, "Name") ?? get(item, "Condition")) : item),
  );
  const text = choiceOf(setting, value) ?? items.join(", ");
  // A delimiter or a quote says nothing by itself.
  return typeof value === "string" && value.length === 1
    ? `${label(setting.Name ?? "")} ${JSON.stringify(value)}`
    : text;
}

/** The line on a node that says most about it: its note, its most telling settings, or what it does. */
export function gist(type: NodeType | undefined, node: FlowNode, params: JsonObject): string {
  if (node.note) return node.note;
  if (takesUploads(type)) return "Drop a file here";
  const given = (type?.Settings ?? []).flatMap((setting) => {
    const value = get(node.settings, setting.Name ?? "");
    const literal = literalOf(value, params) ?? value;
    if (literal === undefined || setting.Secret || isKept(literal)) return [];
    return [{ setting, text: shown(setting, literal) }];
  });
  const named = (name: string) => given.find(({ setting }) => setting.Name === name)?.text;
  const place = named("RemoteHost") ?? named("Connection") ?? named("RemotePath");
  if (type?.Role === "source" && place) return `${named("FileNamePattern") ?? "*"} on ${place}`;
  if (named("Interval")) return `Every ${named("Interval")}`;
  return (given.find(({ setting }) => setting.Required) ?? given[0])?.text ?? type?.Summary ?? "Unknown type of node";
}
