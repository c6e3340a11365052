import { use, useId, useRef, useState, type ComponentProps, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import { useEditor } from "../store/editor";
import { OwnerContext } from "../store/owner";
import { completeExpression, completeTemplate, type Suggestion } from "./completion";
import { variablesAt } from "./variables";

type Props = {
  mode: "text" | "template" | "expression" | "row";
  text: string;
  onText: (text: string) => void;
} & ComponentProps<"textarea">;

/** Text that grows with its content, with completion in templates and expressions. */
export function TextInput({ mode, text, onText, ...attributes }: Props) {
  const editor = useEditor();
  const { node } = use(OwnerContext);
  const input = useRef<HTMLTextAreaElement>(null);
  const listId = useId();
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(0);

  const suggest = (before: string): Suggestion[] => {
    const state = editor.getState();
    if (mode === "text") return [];
    if (mode === "template") return completeTemplate(before, state.catalog.Tokens);
    return completeExpression(before, variablesAt(state, node, mode === "row"), state.catalog.Functions);
  };
  const suggestions = caret === undefined ? [] : suggest(text.slice(0, caret)).slice(0, 12);
  const moveCaret = (to: number | undefined) => {
    setCaret(to);
    setActive(0);
  };
  const take = ({ result }: Suggestion) => {
    flushSync(() => onText(result + text.slice(caret)));
    input.current?.setSelectionRange(result.length, result.length);
    moveCaret(result.endsWith(".") ? result.length : undefined);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const chosen = suggestions[active];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && !event.shiftKey) event.preventDefault();
    if (!chosen) return;
    if (event.key === "Enter") take(chosen);
    if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) moveCaret(undefined);
    if (step) {
      event.preventDefault();
      setActive((active + step + suggestions.length) % suggestions.length);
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
        aria-autocomplete={mode === "text" ? undefined : "list"}
        aria-activedescendant={suggestions.length > 0 ? `${listId}-${active}` : undefined}
        onChange={({ target }) => {
          moveCaret(target.selectionStart);
          onText(target.value);
        }}
        onFocus={({ target }) => {
          if (text !== "" && !text.endsWith(".")) return;
          target.setSelectionRange(text.length, text.length);
          moveCaret(text.length);
        }}
        onBlur={() => moveCaret(undefined)}
        onKeyDown={onKeyDown}
      />
      {suggestions.length > 0 && (
        <ul className="suggestions" role="listbox" onMouseDown={(event) => event.preventDefault()}>
          {suggestions.map((suggestion, index) => (
            <li
              key={index}
              id={`${listId}-${index}`}
              role="option"
              aria-selected={index === active}
              onClick={() => take(suggestion)}
            >
              <code>{suggestion.Name}</code> <span className="muted clipped">{suggestion.Doc}</span>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
