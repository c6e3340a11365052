import { expect, test } from "vitest";
import { completeExpression, completeTemplate } from "./completion";

const variables = [{ Name: "Row", Fields: [{ Name: "unit" }, { Name: "Unit price" }] }];

test.each([
  ["1 + ro", ["1 + Row.", "1 + round("]],
  ["Row.un", ["Row.unit", 'Row["Unit price"]']],
  ["Row.unit == 'ro", []],
  ["Row.unit + ", []],
])("the expression %s", (typed, results) => {
  expect(completeExpression(typed, variables, [{ Name: "round" }]).map(({ result }) => result)).toEqual(results);
});

test.each([
  ["/out/%ex", ["/out/%EXT%"]],
  ["%BASENAME%%", ["%BASENAME%%EXT%"]],
  ["%BASENAME%", []],
])("the template %s", (typed, results) => {
  expect(completeTemplate(typed, [{ Name: "%EXT%" }]).map(({ result }) => result)).toEqual(results);
});
