import { expect, test } from "vitest";
import { completeColumn, completeExpression, completeTemplate } from "./completion";

const columns = ["unit", "Unit price", "Größe", "Événement"].map((Name) => ({ Name }));
const variables = [{ Name: "Row", Fields: columns }];

test.each([
  ["1 + ro", ["1 + Row.", "1 + round("]],
  ["Row.un", ["Row.unit", 'Row["Unit price"]']],
  ["Row.unit == 'ro", []],
  ["Row.unit + ", []],
  ["Row.unit", ["Row.unit", 'Row["Unit price"]']],
  ["Row.Grö", ["Row.Größe"]],
  ["Row?.eve", ["Row?.Événement"]],
  [`1 + Row['unit p`, ['1 + Row["Unit price"]']],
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

test.each([
  ["", ["unit", "Unit price", "Größe", "Événement"]],
  ["-gro", ["-Größe"]],
  ["price", ["Unit price"]],
  ["Größe", []],
])("the column %s", (typed, results) => {
  expect(completeColumn(typed, columns).map(({ result }) => result)).toEqual(results);
});
