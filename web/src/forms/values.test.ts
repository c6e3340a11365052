import { expect, test } from "vitest";
import type { Json } from "../flow/json";
import { asExpression, asLiteral, asPassword, retyped } from "./values";

test.each<[Json]>([["a 'b'"], ["==c"], [3], [false], [["a", "b"]]])("%j comes back from an expression", (value) => {
  expect(asLiteral(asExpression({ Type: "text" }, value) ?? "")).toEqual(value);
});

test("no secret and no inner expression becomes a constant", () => {
  expect(asExpression({ Type: "text", Secret: true }, "hunter2")).toBeUndefined();
  expect(asExpression({ Type: "list" }, ["=Params.Pattern"])).toBeUndefined();
  expect(asExpression({ Type: "map" }, { a: "@kept:x" })).toBeUndefined();
});

test.each([
  ["=Secrets.Sftp", "=Secrets.Sftp"],
  ["=Secrets[Params.Shop]", "=Secrets[Params.Shop]"],
  ["=S3cret", "==S3cret"],
  ["", undefined],
])("%j in a password's field", (typed, value) => expect(asPassword(typed)).toBe(value));

test.each<[Json, Json | undefined]>([
  ["12", 12],
  [12, "12"],
  [["a"], '["a"]'],
  ["eu", undefined],
  ["007", undefined],
])("the parameter %j changes its type to %j", (value, other) => expect(retyped(value)).toEqual(other));
