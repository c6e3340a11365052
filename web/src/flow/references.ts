// Where a flow uses its parameters and its connections by name, and renaming them with every use.

import type { Catalog, Setting } from "../api/types";
import { isExpression, namesConnection, typeOf } from "./catalog";
import type { Draft } from "./draft";
import {
  asObject,
  asText,
  get,
  isObject,
  keyOf,
  objectOf,
  renamed,
  same,
  set,
  type Json,
  type JsonObject,
} from "./json";

type Change = (text: string, setting: Setting | undefined) => string;

const mapValues = (object: JsonObject, change: (value: Json, key: string) => Json): JsonObject =>
  objectOf(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

function mapText(value: Json, setting: Setting | undefined, change: Change): Json {
  if (typeof value === "string") return change(value, setting?.Type === "list" ? setting.Item : setting);
  if (Array.isArray(value)) return value.map((item) => mapText(item, setting?.Item, change));
  if (!isObject(value)) return value;
  if (setting?.Type === "map") return mapValues(value, (entry) => mapText(entry, setting.Item, change));
  return mapSettings(value, (setting?.Item ?? setting)?.Fields ?? [], change);
}

function mapSettings(values: JsonObject, settings: Setting[], change: Change): JsonObject {
  const declared = (key: string) => settings.find((setting) => same(setting.Name ?? "", key));
  return mapValues(values, (value, key) => mapText(value, declared(key), change));
}

/** Changes each text in the settings of the nodes, the connections and the deadline, at any depth. */
const mapTexts = (catalog: Catalog, draft: Draft, change: Change): Draft => ({
  ...draft,
  source: mapValues(draft.source, (part, key) =>
    same(key, "Deadline") ? mapText(part, { Type: "object", Fields: catalog.Deadline }, change) : part,
  ),
  nodes: draft.nodes.map((node) => ({
    ...node,
    settings: mapSettings(node.settings, typeOf(catalog, node)?.Settings ?? [], change),
  })),
  connections: mapValues(draft.connections, (values) => mapSettings(asObject(values), catalog.Location, change)),
});

function mapInstances(draft: Draft, change: (params: JsonObject) => JsonObject): Draft {
  const instances = get(draft.source, "Instances");
  if (!isObject(instances)) return draft;
  const changed = mapValues(instances, (params) => change(asObject(params)));
  return { ...draft, source: set(draft.source, "Instances", changed) };
}

/** Matches a use of a parameter, or else a quoted text, so that what only looks like a use is passed over. */
const tokens =
  /(?<![\p{L}\p{N}_$.])Params\s*(?:(\??\.)\s*([\p{L}\p{N}_$]+)|(?:\?\.)?\[\s*["']([^"'\\]+)["']\s*\])|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`/gu;

const isCode = (text: string, setting?: Setting) => isExpression(text) || setting?.Type.startsWith("row ");

const paramsIn = (code: string) => [...code.matchAll(tokens)].flatMap((match) => match[2] ?? match[3] ?? []);

/** The names of the parameters that the settings use. */
export function usedParams(catalog: Catalog, draft: Draft): string[] {
  const names: string[] = [];
  mapTexts(catalog, draft, (text, setting) => {
    if (isCode(text, setting)) names.push(...paramsIn(text));
    return text;
  });
  return names;
}

export function renameParam(catalog: Catalog, draft: Draft, from: string, to: string): Draft {
  const follow = (token: string, dot?: string, dotted?: string, quoted?: string) => {
    if (!same(dotted ?? quoted ?? "", from)) return token;
    return /^[\p{L}_][\p{L}\p{N}_]*$/u.test(to) ? `Params${dot ?? "."}${to}` : `Params[${JSON.stringify(to)}]`;
  };
  const rekeyed = (params: JsonObject) => renamed(params, keyOf(params, from) ?? from, to);
  const followed = mapTexts(catalog, draft, (text, setting) =>
    isCode(text, setting) ? text.replace(tokens, follow) : text,
  );
  return mapInstances({ ...followed, params: rekeyed(draft.params) }, rekeyed);
}

/** The texts of the settings that choose a connection. */
function connectionChoices(catalog: Catalog, draft: Draft): string[] {
  const choices: string[] = [];
  mapTexts(catalog, draft, (text, setting) => {
    if (namesConnection(setting)) choices.push(text);
    return text;
  });
  return choices;
}

/** The names that the settings may choose a connection by: outright, quoted in an expression, or through a parameter. */
export const usedConnections = (catalog: Catalog, draft: Draft): string[] =>
  connectionChoices(catalog, draft).flatMap((text) => {
    if (!isCode(text)) return text.trim();
    return [...text.matchAll(tokens)].map(([token, , dotted, quoted]) => {
      const param = dotted ?? quoted;
      return param === undefined ? token.slice(1, -1) : asText(get(draft.params, param));
    });
  });

export function renameConnection(catalog: Catalog, draft: Draft, from: string, to: string): Draft {
  const followed = mapTexts(catalog, draft, (text, setting) => {
    if (!namesConnection(setting)) return text;
    if (!isCode(text)) return same(text.trim(), from) ? to : text;
    // A name that is compared, or joined to other text, chooses nothing by itself.
    const isResult = (start: number, end: number) =>
      /(^=|[?:(])\s*$/.test(text.slice(0, start)) && /^\s*($|[:)])/.test(text.slice(end));
    return text.replace(tokens, (token, _dot, _dotted, _quoted, at: number) =>
      same(token.slice(1, -1), from) && isResult(at, at + token.length) ? JSON.stringify(to) : token,
    );
  });
  const choosers = connectionChoices(catalog, draft).flatMap((text) => /^=\s*Params\.(\S+)\s*$/.exec(text)?.[1] ?? []);
  const repointed = (params: JsonObject) =>
    mapValues(params, (value, name) =>
      choosers.some((chooser) => same(chooser, name)) && same(asText(value), from) ? to : value,
    );
  const connections = renamed(followed.connections, from, to);
  return mapInstances({ ...followed, connections, params: repointed(draft.params) }, repointed);
}
