// A small catalog, and a short way to write flows, for the unit tests.

import type { Catalog, NodeType, Pin, Setting } from "../api/types";
import { readDraft, writeLogic, type Draft } from "./draft";
import type { JsonObject } from "./json";
import { placed } from "./layout";

const anything: Pin["Types"] = ["NoInputData", "FileInfo", "FileList", "FileStream", "Records", "Error"];
const takes = (...Types: Pin["Types"]): Pin => ({ Name: "Input", Kind: "input", Types });
const gives = (type: Pin["Types"][number], Name = "Output"): Pin => ({ Name, Kind: "output", Types: [type] });
const continues: Pin = { Name: "Continue", Kind: "continue", Types: ["NoInputData"] };
const type = (Name: string, Role: NodeType["Role"], Pins: Pin[], Settings: Setting[] = []): NodeType => ({
  Name,
  Role,
  Pins,
  Settings,
  Summary: "",
  Doc: "",
});

const location: Setting[] = [{ Name: "Connection", Type: "text" }];
const destination: Setting = { Name: "Destination", Type: "object", Fields: location };
const routes: Setting = { Name: "Routes", Type: "map", Outlets: true, Item: { Type: "row condition" } };

export const catalog = {
  Location: location,
  Deadline: [{ Name: "By", Type: "text" }],
  Nodes: [
    type("Timer", "trigger", [gives("NoInputData")]),
    type(
      "Collect",
      "source",
      [{ Name: "Start", Kind: "start", Types: anything }, gives("FileInfo"), continues],
      [...location, destination],
    ),
    type("Read", "processor", [takes("FileInfo"), gives("FileStream"), continues]),
    type("Csv", "processor", [takes("FileStream"), gives("Records"), gives("Records", "Rejected")]),
    type("Filter", "processor", [takes("Records"), gives("Records")], [{ Name: "Condition", Type: "row condition" }]),
    type("Route", "processor", [takes("Records"), gives("Records", "Other")], [routes]),
    type("Write", "consumer", [takes("Records"), continues], [{ Name: "Connection", Type: "connection" }]),
    type("Log", "processor", [takes(...anything), continues]),
  ],
} as Catalog;

/** The flow of wires such as "csv>route route.big>write2". An id without its number is the node's type. */
export function sketch(wires: string, settings: Record<string, JsonObject> = {}, rest: JsonObject = {}) {
  const ends = wires.split(" ").map((wire) => wire.split(">"));
  const ids = new Set(ends.flat().map((end) => end.replace(/\..*/, "")));
  return {
    ...rest,
    Nodes: [...ids].map((Id) => ({ Id, Type: Id.replace(/\d+$/, ""), Settings: settings[Id] ?? {} })),
    Wires: ends.flatMap(([From = "", To]) => (To ? { From, To } : [])),
  };
}

export const draftOf = (...flow: Parameters<typeof sketch>) => placed(catalog, readDraft(sketch(...flow)));

export const wiresOf = (draft: Draft) =>
  writeLogic(draft)
    .Wires.map(({ From, To }) => `${From}>${To}`)
    .join(" ");

function found<T>(thing: T | undefined, name: string): T {
  if (thing === undefined) throw new Error(`There is no ${name}.`);
  return thing;
}

export const nodeIn = (draft: Draft, id: string) =>
  found(
    draft.nodes.find((node) => node.id === id),
    id,
  );

export const typeNamed = (name: string) =>
  found(
    catalog.Nodes.find(({ Name }) => Name === name),
    name,
  );
