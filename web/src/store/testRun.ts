import { answer, api } from "../api/client";
import type { Problem, TestResult, WirePreview, Word } from "../api/types";
import { wireKey, writeLogic, type FlowNode } from "../flow/draft";
import { equal, same } from "../flow/json";
import { inFlowOrder } from "../flow/wiring";
import { plural } from "../ui/format";
import { draftBody, type Editor, type EditorState } from "./editor";

/** The file that was given to an Upload node, while that node exists. */
export const uploadOf = ({ line, sample }: EditorState) =>
  line.present.nodes.some((node) => node.id === sample?.Node) ? sample : undefined;

/** A test run's error and its first warning about each setting, as problems of the nodes. */
function faultsOf({ Error: error, Node, Setting, Log }: TestResult): Problem[] {
  const warnings = Log.filter((line) => line.Level === "WARN" && line.Setting).toReversed();
  const firsts = new Map(warnings.map((line) => [`${line.Node}.${line.Setting}`, line]));
  const said = (text: string) => `In the test run: ${text.replace(/^node "[^"]*": /, "")}`;
  return [
    ...(error && Node ? [{ Node, Setting, Message: said(error) }] : []),
    ...[...firsts.values()].map(({ Node, Setting, Text }) => ({ Node, Setting, Message: said(Text), Warning: true })),
  ];
}

export async function testRun(editor: Editor) {
  const { line, testing: earlier, includeTaken } = editor.getState();
  earlier?.abort();
  const testing = new AbortController();
  editor.setState({ testing, tested: undefined, dock: "test" });
  try {
    const body = { ...draftBody(editor), IncludeTaken: includeTaken, Upload: uploadOf(editor.getState()) };
    const result = await answer(api.POST("/api/test", { body, signal: testing.signal }));
    editor.setState({ tested: { draft: line.present, result, faults: faultsOf(result) } });
  } catch (error) {
    if (!testing.signal.aborted) throw error;
  } finally {
    if (editor.getState().testing === testing) editor.setState({ testing: undefined });
  }
}

/** Whether the draft still does what the last test run has tried. */
export const isAsTested = ({ tested, line }: EditorState) =>
  tested !== undefined && (tested.draft === line.present || equal(writeLogic(tested.draft), writeLogic(line.present)));

/** What passed over a wire in the last test run. */
export const previewOf = (tested: EditorState["tested"], key: string): WirePreview | undefined =>
  tested?.result.Wires[tested.draft.wires.findIndex((wire) => wireKey(wire) === key)];

/** What left a node at a pin: over the wire of this key or, without `to`, to nowhere. */
export interface Passage {
  key: string;
  from: FlowNode;
  pin: string;
  to?: FlowNode;
  preview: WirePreview;
}

/** All that a test run saw, in the order of the flow, with a node's Output after its other pins. */
export function passagesOf({ draft, result }: NonNullable<EditorState["tested"]>): Passage[] {
  return inFlowOrder(draft).flatMap((from) => {
    const wired = draft.wires.flatMap((wire, index) => {
      const preview = result.Wires[index];
      if (!preview || wire.from !== from.key) return [];
      return { key: wireKey(wire), from, pin: wire.pin, to: draft.nodes.find(({ key }) => key === wire.to), preview };
    });
    const ends = result.Ends.filter((end) => same(end.Node, from.id)).map(({ Pin: pin, Preview: preview }) => {
      return { key: `${from.key}.${pin}`, from, pin, preview };
    });
    return [...wired, ...ends].sort((a, b) => Number(a.pin === "Output") - Number(b.pin === "Output"));
  });
}

/** The passage that says most: what leaves a selected node, or else the rows that leave the last one. */
export function tellingPassage(passages: Passage[], selection: ReadonlySet<string>): Passage | undefined {
  const withRows = passages.filter(({ preview }) => preview.Tables.length > 0);
  const withFiles = passages.filter(({ preview }) => preview.Files.length > 0);
  const selected = ({ from }: Passage) => selection.has(from.key);
  return (
    withRows.findLast(selected) ??
    withFiles.findLast(selected) ??
    withRows.findLast(({ pin }) => pin !== "Rejected") ??
    withFiles.at(-1)
  );
}

/** The columns that the last test run saw at a node's pin. For Input, a node that was added since passes them on. */
export function columnsAt({ line, tested }: EditorState, node: FlowNode | undefined, pin: string): Word[] {
  const passages = tested ? passagesOf(tested) : [];
  const visited = new Set<string>();
  const leaving = (key: string | undefined, outlet: string) =>
    passages.find(({ from, pin }) => from.key === key && same(pin, outlet))?.preview.Tables ?? [];
  const arriving = (key = ""): WirePreview["Tables"] => {
    if (visited.has(key)) return [];
    visited.add(key);
    return line.present.wires
      .filter((wire) => wire.to === key)
      .flatMap(({ from, pin }) => (leaving(from, pin).length > 0 ? leaving(from, pin) : arriving(from)));
  };
  const columns = (pin === "Input" ? arriving(node?.key) : leaving(node?.key, pin)).flatMap((table) => table.Columns);
  return [...new Map(columns.map(({ Name, Type }) => [Name, { Name, Doc: Type }])).values()];
}

export function tally({ Tables, Files, Errors, Values }: WirePreview): string {
  const rows = Tables.reduce((sum, table) => sum + table.Count, 0);
  if (Tables.length > 0) return plural(rows, "row");
  if (Files.length > 0) return plural(Math.max(Files.length, Values), "file");
  if (Errors.length > 0) return plural(Errors.length, "error");
  return Values === 0 ? "none" : `${Values}×`;
}
