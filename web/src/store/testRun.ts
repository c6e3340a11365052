import { answer, api } from "../api/client";
import type { WirePreview } from "../api/types";
import { wireKey } from "../flow/draft";
import { plural } from "../ui/format";
import { draftBody, type Editor, type EditorState } from "./editor";

export async function testRun(editor: Editor) {
  const { line, testing: earlier, includeTaken, sample } = editor.getState();
  earlier?.abort();
  const testing = new AbortController();
  editor.setState({ testing, tested: undefined, dock: "test" });
  const Upload = line.present.nodes.some((node) => node.id === sample?.Node) ? sample : undefined;
  try {
    const body = { ...draftBody(editor), IncludeTaken: includeTaken, Upload };
    const result = await answer(api.POST("/api/test", { body, signal: testing.signal }));
    editor.setState({ tested: { draft: line.present, result } });
  } catch (error) {
    if (!testing.signal.aborted) throw error;
  } finally {
    if (editor.getState().testing === testing) editor.setState({ testing: undefined });
  }
}

/** What passed over a wire in the last test run. */
export const previewOf = (tested: EditorState["tested"], key: string): WirePreview | undefined =>
  tested?.result.Wires[tested.draft.wires.findIndex((wire) => wireKey(wire) === key)];

export function tally({ Tables, Files, Errors, Values }: WirePreview): string {
  const rows = Tables.reduce((sum, table) => sum + table.Count, 0);
  if (Tables.length > 0) return plural(rows, "row");
  if (Files.length > 0) return plural(Math.max(Files.length, Values), "file");
  if (Errors.length > 0) return plural(Errors.length, "error");
  return Values === 0 ? "none" : `${Values}×`;
}
