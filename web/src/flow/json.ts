// Keys in a flow file ignore letter case, and an edit keeps the spelling and order that the file has.

export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

const exact = JSON as { rawJSON?: (text: string) => Json; isRawJSON?: (value: unknown) => boolean };

/** JSON.parse, but a number with more digits than JavaScript holds stays raw, and is written back as it was. */
export const parseJson = (text: string) =>
  JSON.parse(text, (_, value: unknown, { source = String(value) }: { source?: string } = {}) => {
    if (typeof value !== "number" || source.replace(/e.*|\D/gi, "").length <= 15) return value;
    if (!exact.rawJSON) throw new Error(`This browser may round the number ${source}. Use a newer one.`);
    return exact.rawJSON(source);
  }) as unknown;

export const same = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

/** Whether two values are the same, with their members in the same order. */
export const equal = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !exact.isRawJSON?.(value);

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});

/** A single value stands for a list of one. */
export function asList(value: Json | undefined): Json[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value : [value];
}

export function asText(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export const keyOf = (object: JsonObject, name: string) => Object.keys(object).find((key) => same(key, name));

/** Returns a member, or undefined when it is absent or null. */
export function get(object: JsonObject, name: string): Json | undefined {
  const key = keyOf(object, name);
  return key === undefined ? undefined : (object[key] ?? undefined);
}

/** Returns a copy with the member set, or removed when the value is undefined. */
export function set(object: JsonObject, name: string, value: Json | undefined): JsonObject {
  const key = keyOf(object, name) ?? name;
  if (value !== undefined) return { ...object, [key]: value };
  return Object.fromEntries(Object.entries(object).filter(([other]) => other !== key));
}

export const renamed = (object: JsonObject, from: string, to: string): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name === from ? to : name, value]));

export const unlessEmpty = (object: JsonObject) => (Object.keys(object).length > 0 ? object : undefined);

/** Returns the wish, or else the wish with the lowest number that makes it new. */
export function freeName(wish: string, taken: string[]): string {
  const used = new Set(taken.map((name) => name.toLowerCase()));
  const stem = wish.replace(/\d+$/, "");
  let name = wish;
  for (let n = 2; used.has(name.toLowerCase()); n++) name = `${stem}${n}`;
  return name;
}
