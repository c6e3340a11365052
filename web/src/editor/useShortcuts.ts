import { useEffect } from "react";
import { redo, undo } from "../flow/undo";
import { copySelection, pasteText, removeSelection } from "../store/building";
import { select, travel, useEditor, type Editor } from "../store/editor";
import { saveChanges } from "../store/saving";
import { testRun } from "../store/testRun";
import { attempt } from "../ui/toast";

const isTyping = ({ target }: Event) => target instanceof Element && target.matches("input, textarea, select");
const inDialog = () => document.querySelector("dialog[open], .login") !== null;

/** The panel that was last clicked or tabbed into. The focus cannot tell, as a button there may remove itself. */
let activePanel: Element | null = null;

function notePanel({ target }: Event) {
  if (target instanceof Element && !target.closest("dialog")) activePanel = target.closest(".panel");
}

/** A key that is pressed while working in a form is not meant for the node. */
function removeFromCanvas(editor: Editor) {
  if (!activePanel?.isConnected) removeSelection(editor);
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
    attempt(saveChanges(editor));
  },
  "mod+enter": (editor) => {
    finishTyping();
    attempt(testRun(editor));
  },
};

const outsideFields: Commands = {
  "mod+z": (editor) => travel(editor, undo),
  "mod+shift+z": (editor) => travel(editor, redo),
  "mod+y": (editor) => travel(editor, redo),
  "mod+a": (editor) =>
    editor.setState(({ line }) => ({ selection: new Set(line.present.nodes.map(({ key }) => key)) })),
  "mod+d": (editor) => pasteText(editor, copySelection(editor)),
  delete: removeFromCanvas,
  backspace: removeFromCanvas,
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
  const text = copySelection(editor);
  if (text === undefined || getSelection()?.toString()) return;
  event.preventDefault();
  event.clipboardData?.setData("text/plain", text);
  if (event.type === "cut") removeFromCanvas(editor);
}

export function useShortcuts() {
  const editor = useEditor();
  useEffect(() => {
    const control = new AbortController();
    document.addEventListener("keydown", (event) => onKey(editor, event), { signal: control.signal });
    for (const type of ["copy", "cut", "paste"] as const) {
      document.addEventListener(type, (event) => onClipboard(editor, event), { signal: control.signal });
    }
    for (const type of ["pointerdown", "focusin"]) {
      document.addEventListener(type, notePanel, { signal: control.signal, capture: true });
    }
    return () => control.abort();
  }, [editor]);
}
