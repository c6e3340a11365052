import { expect, test } from "vitest";
import { asObject, parseJson, renamed, set } from "./json";

test("a key that is a number stays in its place", () => {
  const text = String.raw`{"late":"a\":","2025":{"b":[{"__proto__":1,"7":"\\"}],"1":null},"early":"2"}`;
  const map = asObject(parseJson(text));
  expect(JSON.stringify(map)).toBe(text);
  expect(Object.keys(renamed(map, "early", "1999"))).toEqual(["late", "2025", "1999"]);
  expect(Object.keys(set(set(map, "3", ""), "late", "b"))).toEqual(["late", "2025", "early", "3"]);
  expect(Object.keys(set(map, "early", undefined))).toEqual(["late", "2025"]);
});
