import { useEffect } from "react";
import { copyText, paste, readCopy } from "../flow/clipboard";
import { remove } from "../flow/edits";
import { redo, undo } from "../flow/undo";
import { edit, isDirty, select, useEditor, type Editor } from "../store/editor";
import { save } from "../store/saving";
import { testRun } from "../store/testRun";
import { attempt } from "../ui/toast";

const isTyping = ({ target }: Event) => target instanceof Element && target.matches("input, textarea, select");
const inDialog = () => document.querySelector("dialog[open], .login") !== null;

export function removeSelection(editor: Editor) {
  const { selection } = editor.getState();
  if (selection.size > 0) edit(editor, (draft) => remove(draft, selection));
  select(editor, []);
}

function copy(editor: Editor): string | undefined {
  const { line, selection } = editor.getState();
  return line.present.nodes.some((node) => selection.has(node.key)) ? copyText(line.present, selection) : undefined;
}

function pasteText(editor: Editor, text = "") {
  const copied = readCopy(editor.getState().catalog, text);
  if (!copied) return;
  const keys = copied.nodes.map((node) => node.key);
  edit(editor, (draft) => paste(draft, copied));
  select(editor, keys);
}

/** Lets the current field, if it takes effect on leaving, do so now. */
function finishTyping() {
  const field = document.activeElement;
  if (!(field instanceof HTMLElement)) return;
  field.blur();
  field.focus();
}

type Commands = Record<string, ((editor: Editor) => void) | undefined>;

const everywhere: Commands = {
  "mod+s": (editor) => {
    finishTyping();
    if (isDirty(editor.getState())) attempt(save(editor));
  },
  "mod+enter": (editor) => {
    finishTyping();
    attempt(testRun(editor));
  },
};

const outsideFields: Commands = {
  "mod+z": (editor) => editor.setState(({ line }) => ({ line: undo(line) })),
  "mod+shift+z": (editor) => editor.setState(({ line }) => ({ line: redo(line) })),
  "mod+y": (editor) => editor.setState(({ line }) => ({ line: redo(line) })),
  "mod+a": (editor) =>
    editor.setState(({ line }) => ({ selection: new Set(line.present.nodes.map(({ key }) => key)) })),
  "mod+d": (editor) => pasteText(editor, copy(editor)),
  delete: removeSelection,
  backspace: removeSelection,
  escape: (editor) => select(editor, []),
  "/": () => document.querySelector<HTMLElement>(".palette input")?.focus(),
};

function onKey(editor: Editor, event: KeyboardEvent) {
  const modifier = event.ctrlKey || event.metaKey ? `mod+${event.shiftKey ? "shift+" : ""}` : "";
  const keys = modifier + event.key.toLowerCase();
  const command = everywhere[keys] ?? (isTyping(event) ? undefined : outsideFields[keys]);
  if (!command || inDialog()) return;
  event.preventDefault();
  command(editor);
}

function onClipboard(editor: Editor, event: ClipboardEvent) {
  if (isTyping(event) || inDialog()) return;
  if (event.type === "paste") {
    pasteText(editor, event.clipboardData?.getData("text/plain"));
    return;
  }
  const text = copy(editor);
  if (text === undefined || getSelection()?.toString()) return;
  event.preventDefault();
  event.clipboardData?.setData("text/plain", text);
  if (event.type === "cut") removeSelection(editor);
}

export function useShortcuts() {
  const editor = useEditor();
  useEffect(() => {
    const control = new AbortController();
    document.addEventListener("keydown", (event) => onKey(editor, event), { signal: control.signal });
    for (const type of ["copy", "cut", "paste"] as const) {
      document.addEventListener(type, (event) => onClipboard(editor, event), { signal: control.signal });
    }
    return () => control.abort();
  }, [editor]);
}
