import { use, useId, useLayoutEffect, useRef, useState, type ComponentProps, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import { useEditor, useEditorState } from "../store/editor";
import { OwnerContext } from "../store/owner";
import { columnsAt, testRun } from "../store/testRun";
import { reveal } from "../ui/reveal";
import { attempt } from "../ui/toast";
import { completeColumn, completeExpression, completeTemplate, type Suggestion } from "./completion";
import { variablesAt } from "./variables";

type Props = {
  mode: "text" | "template" | "expression" | "row";
  /** The pin whose columns are offered for a text. */
  columnsOf?: string;
  text: string;
  onText: (text: string) => void;
} & ComponentProps<"textarea">;

/** Text that grows with its content, with completion of columns, and in templates and expressions. */
export function TextInput({ mode, columnsOf, text, onText, ...attributes }: Props) {
  const editor = useEditor();
  const { node } = use(OwnerContext);
  const input = useRef<HTMLTextAreaElement>(null);
  const listId = useId();
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(0);
  /** What was done since the field got the focus. Until then, Tab only passes through it. */
  const [done, setDone] = useState<"typed" | "chose">();
  const [touched, typed] = [done !== undefined, done === "typed"];
  const testing = useEditorState((state) => state.testing);
  useLayoutEffect(() => {
    const end = input.current?.value.length ?? 0;
    if (input.current === document.activeElement) input.current?.setSelectionRange(end, end);
  }, []);

  const suggest = (before: string): Suggestion[] => {
    const state = editor.getState();
    if (columnsOf) return completeColumn(typed ? text : "", columnsAt(state, node, columnsOf));
    if (mode === "text") return [];
    if (mode === "template") return completeTemplate(before, state.catalog.Tokens);
    return completeExpression(before, variablesAt(state, node, mode === "row"), state.catalog.Functions);
  };
  const suggestions = caret === undefined ? [] : suggest(text.slice(0, caret)).slice(0, 100);
  const pin = columnsOf ?? (mode === "row" ? "Input" : undefined);
  const lacksColumns = caret !== undefined && pin && columnsAt(editor.getState(), node, pin).length === 0;
  const moveCaret = (to: number | undefined) => {
    setCaret(to);
    setActive(0);
  };
  const take = ({ result }: Suggestion) => {
    flushSync(() => onText(columnsOf ? result : result + text.slice(caret)));
    input.current?.setSelectionRange(result.length, result.length);
    moveCaret(result.endsWith(".") ? result.length : undefined);
  };
  const onKeyDown = (event: KeyboardEvent<HTMLTextAreaElement>) => {
    const chosen = suggestions[active];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const accepts = event.key === "Enter" || (event.key === "Tab" && touched && !event.shiftKey);
    if (event.key === "Enter" && !event.shiftKey) event.preventDefault();
    if (chosen && accepts && chosen.result !== text && (touched || text === "" || !columnsOf)) {
      event.preventDefault();
      take(chosen);
    } else if (chosen && step) {
      event.preventDefault();
      setActive((active + step + suggestions.length) % suggestions.length);
      setDone(done ?? "chose");
    } else {
      if (["Enter", "Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) moveCaret(undefined);
      attributes.onKeyDown?.(event);
    }
  };

  return (
    <div className="text" data-mode={mode}>
      <textarea
        {...attributes}
        ref={input}
        rows={1}
        spellCheck={false}
        value={text}
        aria-autocomplete={mode === "text" && !columnsOf ? undefined : "list"}
        aria-activedescendant={suggestions.length > 0 ? `${listId}-${active}` : undefined}
        onChange={({ target }) => {
          moveCaret(target.selectionStart);
          setDone("typed");
          onText(target.value);
        }}
        onFocus={({ target }) => {
          const open = text === "" || text.endsWith(".");
          if (open) target.setSelectionRange(text.length, text.length);
          if (open || columnsOf) moveCaret(text.length);
        }}
        onBlur={(event) => {
          moveCaret(undefined);
          setDone(undefined);
          attributes.onBlur?.(event);
        }}
        onKeyDown={onKeyDown}
      />
      {(suggestions.length > 0 || lacksColumns) && (
        <ul className="suggestions" role="listbox" tabIndex={-1} onMouseDown={(event) => event.preventDefault()}>
          {suggestions.map((suggestion, index) => (
            <li
              key={index}
              id={`${listId}-${index}`}
              ref={index === active && touched ? reveal : undefined}
              role="option"
              aria-selected={index === active}
              onClick={() => take(suggestion)}
            >
              <code>{suggestion.Name}</code> <span className="muted clipped">{suggestion.Doc}</span>
            </li>
          ))}
          {lacksColumns && (
            <li className="finder" onClick={() => testing ?? attempt(testRun(editor))}>
              {testing ? "Testing…" : "Find the columns with a test run"}
            </li>
          )}
        </ul>
      )}
    </div>
  );
}
