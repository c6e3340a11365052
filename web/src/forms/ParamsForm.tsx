import { Plus, X } from "lucide-react";
import { freeName, get, set, type Json, type JsonObject } from "../flow/json";
import { useEditorState } from "../store/editor";
import { IconButton } from "../ui/IconButton";
import { linesInWords, pastingLines } from "./lines";
import { NameInput } from "./NameInput";
import { nameRefusal } from "./names";
import { isKept, isPasswordParam, parsed, retyped } from "./values";

function ParamValue({ name, value, onChange }: { name: string; value: Json; onChange: (value: Json) => void }) {
  const label = `Value of ${name}`;
  // The server sends no password, so a text that has come from there is none.
  const isTyped = useEditorState(({ saved }) => get(saved.draft.params, name) !== value);
  if (typeof value === "string") {
    const masked = isTyped && isPasswordParam(name, value);
    const present = isKept(value) ? "Saved" : linesInWords(value);
    return (
      <input
        aria-label={label}
        type={masked ? "password" : "text"}
        autoComplete={masked ? "new-password" : "off"}
        placeholder={present ? `${present}. Type to replace.` : undefined}
        value={present ? "" : value}
        onPaste={pastingLines(onChange)}
        onChange={(event) => onChange(event.target.value)}
      />
    );
  }
  return (
    <NameInput
      label={label}
      name={JSON.stringify(value)}
      refusal={(text) => (parsed(text) === undefined ? "Give a number, true, false or a JSON list." : undefined)}
      onRename={(text) => onChange(parsed(text) ?? null)}
    />
  );
}

export function ParamsForm({
  params,
  onChange,
  onRename,
}: {
  params: JsonObject;
  onChange: (params: JsonObject, topic?: string) => void;
  onRename: (from: string, to: string) => void;
}) {
  const names = Object.keys(params);
  return (
    <div className="collection">
      {Object.entries(params).map(([name, value], index) => (
        <div key={index} className="entry boxed param">
          <NameInput
            label={`Parameter ${index + 1}`}
            name={name}
            refusal={(wish) => nameRefusal(wish, name, names)}
            onRename={(to) => onRename(name, to)}
          />
          <ParamValue
            name={name}
            value={value}
            onChange={(next) => onChange(set(params, name, next), `param ${name}`)}
          />
          <button
            className="fx"
            title={
              retyped(value) === undefined ? "This text is no number or other JSON" : "Text, or a number or other JSON"
            }
            aria-label={`${name} is a number or other JSON`}
            aria-pressed={typeof value !== "string"}
            disabled={retyped(value) === undefined}
            onClick={() => onChange(set(params, name, retyped(value)))}
          >
            123
          </button>
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => onChange(set(params, name, undefined))} />
        </div>
      ))}
      <button className="quiet" onClick={() => onChange(set(params, freeName("Name", names), ""))}>
        <Plus /> Add a parameter
      </button>
    </div>
  );
}
