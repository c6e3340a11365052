// Adding, pasting and removing nodes, with what that does to the selection.

import type { NodeType } from "../api/types";
import { copyText, paste, readCopy } from "../flow/clipboard";
import { wireKey } from "../flow/draft";
import { addNode, addToWire, newNode } from "../flow/edits";
import { remove } from "../flow/splicing";
import { toast } from "../ui/toast";
import { edit, select, selectedNode, type Editor } from "./editor";

/** Adds a node behind the selected node, or into the selected wire. */
export function addAtSelection(editor: Editor, type: NodeType) {
  const state = editor.getState();
  const { catalog, line, selection } = state;
  const node = newNode(line.present, type);
  const wire = selection.size === 1 && line.present.wires.find((other) => selection.has(wireKey(other)));
  const after = type.Role === "trigger" ? undefined : selectedNode(state);
  edit(editor, (draft) => (wire ? addToWire(catalog, draft, node, wire) : addNode(catalog, draft, node, after)));
  select(editor, [node.key]);
}

export function removeSelection(editor: Editor) {
  const { catalog, selection } = editor.getState();
  if (selection.size > 0) edit(editor, (draft) => remove(catalog, draft, selection));
}

export function copySelection(editor: Editor): string | undefined {
  const { catalog, line, selection } = editor.getState();
  const hasNodes = line.present.nodes.some((node) => selection.has(node.key));
  return hasNodes ? copyText(catalog, line.present, selection) : undefined;
}

export function pasteText(editor: Editor, text = "") {
  const { catalog, line } = editor.getState();
  const copied = readCopy(catalog, text);
  if (!copied) return;
  const { draft, renames } = paste(catalog, line.present, copied);
  const keys = copied.nodes.map((node) => node.key);
  edit(editor, () => draft);
  select(editor, keys);
  const told = renames.map(
    ({ kind, from, to }) => `This flow has another ${kind} ${from}, so the pasted one is ${to}.`,
  );
  if (told.length > 0) toast("info", told.join(" "));
}
