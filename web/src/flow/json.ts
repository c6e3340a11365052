// Keys in a flow file ignore letter case, and an edit keeps the spelling and order that the file has.

export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

const exact = JSON as { rawJSON?: (text: string) => Json; isRawJSON?: (value: unknown) => boolean };

/** Object.fromEntries, but in the order given: JavaScript puts a key such as "2025" first. A spread loses that order. */
export function objectOf(entries: [string, Json][]): JsonObject {
  const object = Object.fromEntries(entries);
  const order = [...new Set(entries.map(([key]) => key))];
  const natural = Object.keys(object).every((key, index) => key === order[index]);
  return natural ? object : new Proxy(object, { ownKeys: () => order });
}

/** Gives every key a first character that is no digit, so that JSON.parse keeps their order. */
const markKeys = (text: string) =>
  text.replace(/"([^"\\]*(?:\\.[^"\\]*)*"(\s*:)?)/g, (all, rest: string, colon?: string) =>
    colon ? `"_${rest}` : all,
  );

/** JSON.parse, but keys keep their order, and a number with more digits than JavaScript holds stays raw. */
export const parseJson = (text: string) =>
  JSON.parse(markKeys(text), (_, value: unknown, { source = String(value) }: { source?: string } = {}) => {
    if (isObject(value)) return objectOf(Object.entries(value).map(([key, member]) => [key.slice(1), member]));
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
  if (value !== undefined) return objectOf([...Object.entries(object), [key, value]]);
  return objectOf(Object.entries(object).filter(([other]) => other !== key));
}

export const renamed = (object: JsonObject, from: string, to: string): JsonObject =>
  objectOf(Object.entries(object).map(([name, value]) => [name === from ? to : name, value]));

export const unlessEmpty = (object: JsonObject) => (Object.keys(object).length > 0 ? object : undefined);

/** Returns the wish, or else the wish with the lowest number that makes it new. */
export function freeName(wish: string, taken: string[]): string {
  const used = new Set(taken.map((name) => name.toLowerCase()));
  const stem = wish.replace(/\d+$/, "");
  let name = wish;
  for (let n = 2; used.has(name.toLowerCase()); n++) name = `${stem}${n}`;
  return name;
}
