import type { Word } from "../api/types";
import { outletsOf, typeOf } from "../flow/catalog";
import type { FlowNode } from "../flow/draft";
import { same } from "../flow/json";
import type { EditorState } from "../store/editor";
import { columnsAt } from "../store/testRun";

/** What an expression on a node can name. The columns of Row are those that the last test run saw. */
export function variablesAt(state: EditorState, node: FlowNode | undefined, row: boolean): Word[] {
  const { catalog, secrets, line } = state;
  const { nodes, wires, params } = line.present;
  const feeds = wires.filter((wire) => wire.to === node?.key);
  const arriving = feeds.flatMap((wire) => {
    const from = nodes.find(({ key }) => key === wire.from);
    return (from && outletsOf(typeOf(catalog, from), from).find((pin) => same(pin.Name, wire.pin))?.Types) ?? [];
  });
  const fields: Record<string, Word[] | undefined> = {
    Params: Object.keys(params).map((Name) => ({ Name })),
    Secrets: secrets.map((Name) => ({ Name })),
    Input: arriving.flatMap((type) => catalog.Values[type] ?? []),
    Row: columnsAt(state, node, "Input"),
  };
  const unique = (words: Word[] = []) => [...new Map(words.map((word) => [word.Name, word])).values()];
  return catalog.Variables.filter(({ Name }) => Name !== (row ? "Input" : "Row")).map((variable) => ({
    ...variable,
    Fields: unique(fields[variable.Name] ?? variable.Fields),
  }));
}
