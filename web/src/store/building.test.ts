import { expect, test } from "vitest";
import { wireKey } from "../flow/draft";
import { catalog, nodeIn, sketch, typeNamed, wiresOf } from "../flow/fixtures";
import { nodeWidth } from "../flow/layout";
import { undo } from "../flow/undo";
import { addAtSelection, removeSelection } from "./building";
import { createEditor, select, selectedNode, travel } from "./editor";

const routes = { route: { Routes: { big: "Row.qty > 9", small: "true" } } };

function open(wires: string) {
  const flow = sketch(wires, routes);
  const editor = createEditor({ id: "f", file: "f", catalog, secrets: [], flow, revision: "1" });
  const draft = () => editor.getState().line.present;
  const pick = (...ids: string[]) =>
    select(
      editor,
      ids.map((id) => nodeIn(draft(), id).key),
    );
  return { editor, draft, pick };
}

test.each([
  ["read>csv csv>write", "csv", "Filter", "read>csv csv>filter filter>write"],
  ["csv>write csv>write2", "csv", "Filter", "csv>filter filter>write filter>write2"],
  ["csv>write csv.Rejected>write2", "csv", "Route", "csv>route route.Other>write csv.Rejected>write2"],
  ["csv>write", "csv", "Write", "csv>write csv>write2"],
  ["read>csv", "read", "Csv", "read>csv read>csv2"],
  ["timer>collect", "timer", "Collect", "timer>collect timer>collect2"],
  ["csv>log", "csv", "Filter", "csv>filter filter>log"],
  ["read>log", "read", "Csv", "read>log read>csv"],
  ["csv>route", "route", "Write", "csv>route route.big>write"],
  ["route.big>write", "route", "Write", "route.big>write route.small>write2"],
  ["route.big>write route.small>write2", "route", "Write", "route.big>write route.small>write2 route.Other>write3"],
])("in %s, adding behind %s a %s gives %s", (wires, selected, type, expected) => {
  const { editor, draft, pick } = open(wires);
  pick(selected);
  addAtSelection(editor, typeNamed(type));
  expect(wiresOf(draft())).toBe(expected);
});

test("a node goes into the selected wire alone, and what follows makes room", () => {
  const { editor, draft } = open("csv>write csv>write2");
  select(editor, draft().wires.slice(1).map(wireKey));
  addAtSelection(editor, typeNamed("Filter"));
  expect(wiresOf(draft())).toBe("csv>write csv>filter filter>write2");
  const [filter, write] = ["filter", "write2"].map((id) => nodeIn(draft(), id).position);
  expect(write?.y).toBe(filter?.y);
  expect(write?.x).toBeGreaterThan((filter?.x ?? 0) + nodeWidth);
});

test.each([
  ["csv>filter filter>write", "filter", "csv>write"],
  ["csv>filter filter>filter2 filter2>write filter2>write2", "filter filter2", "csv>write csv>write2"],
  ["route.small>filter filter>write", "filter", "route.small>write"],
  ["csv>filter filter>write csv>write", "filter", "csv>write"],
  ["read>csv csv>write", "csv", ""],
  ["csv>route route.big>write route.small>write2", "route", ""],
  ["csv>write write.Continue>log", "write", ""],
])("in %s, deleting %s leaves '%s'", (wires, selected, expected) => {
  const { editor, draft, pick } = open(wires);
  pick(...selected.split(" "));
  removeSelection(editor);
  expect(wiresOf(draft())).toBe(expected);
});

test("one undo takes an inserted node out, and out of the selection", () => {
  const { editor, draft, pick } = open("csv>write");
  pick("csv");
  addAtSelection(editor, typeNamed("Filter"));
  travel(editor, undo);
  expect(wiresOf(draft())).toBe("csv>write");
  select(editor, [...editor.getState().selection, nodeIn(draft(), "write").key]); // as a click on the canvas does
  expect(selectedNode(editor.getState())?.id).toBe("write");
});
