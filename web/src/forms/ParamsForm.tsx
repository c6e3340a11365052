import { Plus, X } from "lucide-react";
import { asText, freeName, parseJson, set, type Json, type JsonObject } from "../flow/json";
import { IconButton } from "../ui/IconButton";
import { NameInput } from "./NameInput";
import { nameRefusal } from "./names";
import { SecretInput } from "./SecretInput";
import { isKept } from "./values";

function parsed(text: string): Json | undefined {
  try {
    return parseJson(text) as Json;
  } catch {
    return undefined;
  }
}

function ParamValue({ name, value, onChange }: { name: string; value: Json; onChange: (value: Json) => void }) {
  const label = `Value of ${name}`;
  if (isKept(value))
    return <SecretInput value={value} onChange={(next) => onChange(next ?? "")} attributes={{ "aria-label": label }} />;
  if (typeof value === "string")
    return <input aria-label={label} value={value} onChange={(event) => onChange(event.target.value)} />;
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
        <div key={index} className="param">
          <NameInput
            label={`Parameter ${index + 1}`}
            name={name}
            refusal={(wish) => nameRefusal(wish, name, names)}
            onRename={(to) => onRename(name, to)}
          />
          <ParamValue
            name={name}
            value={value}
            onChange={(next) => onChange({ ...params, [name]: next }, `param ${name}`)}
          />
          <button
            className="fx"
            title="Text, or a number or other JSON"
            aria-label={`${name} is a number or other JSON`}
            aria-pressed={typeof value !== "string"}
            disabled={isKept(value)}
            onClick={() =>
              onChange({ ...params, [name]: typeof value === "string" ? (parsed(value) ?? 0) : asText(value) })
            }
          >
            123
          </button>
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => onChange(set(params, name, undefined))} />
        </div>
      ))}
      <button className="quiet" onClick={() => onChange({ ...params, [freeName("Name", names)]: "" })}>
        <Plus /> Add a parameter
      </button>
    </div>
  );
}
