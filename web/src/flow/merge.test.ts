import { expect, test } from "vitest";
import { readDraft, writeLogic } from "./draft";
import { draftOf, sketch, wiresOf } from "./fixtures";
import { merge } from "./merge";

type Sketch = Parameters<typeof sketch>;

function merged(base: Sketch, mine: Sketch, theirs: Sketch, keepMine?: (key: string) => boolean) {
  const was = draftOf(...base);
  const own = readDraft(sketch(...mine), was);
  const sides = [was, own, readDraft(sketch(...theirs), own, was)] as const;
  const keys = merge(...sides).clashes.map((clash) => clash.key);
  return merge(...sides, new Set(keepMine && keys.filter(keepMine)));
}

test("changes to different nodes, settings and parameters are all kept", () => {
  const { draft, clashes } = merged(
    [
      "read>csv csv>write log",
      { csv: { Footer: 1 } },
      { Params: { A: 1, B: 1, C: null }, Connections: { p: { Port: 1 } } },
    ],
    [
      "read>csv csv>filter filter>write log",
      { csv: { Header: false } },
      { Params: { A: 2, B: 1, C: null }, Connections: { p: { Port: 2 } } },
    ],
    [
      "collect>read read>csv csv>write",
      { csv: { Footer: 1, Quote: "'" } },
      { Name: "n", Params: { A: 1, C: null }, Connections: { p: { Port: 1, Host: "h" } } },
    ],
  );
  expect(clashes).toEqual([]);
  expect(wiresOf(draft)).toBe("collect>read read>csv csv>filter filter>write");
  expect(draft.nodes.map((node) => node.id)).toEqual(["collect", "read", "csv", "filter", "write"]);
  expect(draft.nodes[2]?.settings).toEqual({ Header: false, Quote: "'" });
  expect(draft.params).toEqual({ A: 2, C: null });
  expect(writeLogic(draft)).toMatchObject({ Name: "n", Connections: { p: { Port: 2, Host: "h" } } });
});

test("the same change on both sides is no clash", () => {
  const both: Sketch = ["csv>filter filter>write", { write: { Path: "b" } }];
  const { draft, clashes } = merged(["csv>write"], both, both);
  expect([wiresOf(draft), clashes]).toEqual(["csv>filter filter>write", []]);
});

test("a clash shows both sides, and goes either way", () => {
  const sides = ["a", "b", "c"].map((Path): Sketch => ["write", { write: { Path } }]) as [Sketch, Sketch, Sketch];
  expect(merged(...sides).clashes).toMatchObject([{ place: "write · Path", mine: "b", theirs: "c" }]);
  expect(merged(...sides).draft.nodes[0]?.settings).toEqual({ Path: "c" });
  expect(merged(...sides, () => true).draft.nodes[0]?.settings).toEqual({ Path: "b" });
});

test("removing a node clashes with changing it", () => {
  const { clashes } = merged(["csv write"], ["csv write", { write: { Path: "b" } }], ["csv"]);
  expect(clashes).toMatchObject([{ place: "write", mine: { Path: "b" }, theirs: undefined }]);
});

test("two nodes that were put into the same wire clash, and never double its rows", () => {
  const { draft, clashes } = merged(["csv>write"], ["csv>filter filter>write"], ["csv>filter2 filter2>write"]);
  expect(clashes).toMatchObject([{ place: "The wires into write", mine: "filter", theirs: "filter2" }]);
  expect(wiresOf(draft).match(/\w+>write/g)).toEqual(["filter2>write"]);
});
