import type { Problem, Setting } from "../api/types";
import { choiceOf, isExpression, namesConnection } from "../flow/catalog";
import { asText, keyOf, type Json } from "../flow/json";
import { useEditorState } from "../store/editor";
import { ListControl, MapControl, ObjectControl } from "./Collections";
import { SecretInput } from "./SecretInput";
import { TextInput } from "./TextInput";
import { isKept, isNumeric, isRowExpression, isTrue, numberOrText } from "./values";

export interface ControlProps {
  setting: Setting;
  value: Json | undefined;
  inherited?: Json;
  /** Those of an object's own fields. */
  problems?: Problem[];
  onChange: (value: Json | undefined) => void;
  attributes: { id?: string; "aria-label": string; "aria-invalid"?: boolean; "aria-describedby"?: string };
}

function Select({
  choices,
  chosen,
  blank,
  ...props
}: ControlProps & { choices: string[]; chosen?: string; blank: string }) {
  const value = chosen ?? asText(props.value);
  return (
    <select {...props.attributes} value={value} onChange={(event) => props.onChange(event.target.value || undefined)}>
      <option value="">{blank}</option>
      {[...new Set([...choices, value])].filter(Boolean).map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}

function ConnectionSelect(props: ControlProps) {
  const connections = useEditorState((state) => state.line.present.connections);
  return (
    <Select
      {...props}
      choices={Object.keys(connections)}
      chosen={keyOf(connections, asText(props.value))}
      blank="None"
    />
  );
}

/** The input that suits a setting's type and its present value. */
export function Control(props: ControlProps) {
  const { setting, value, inherited, onChange, attributes } = props;
  const fallback = inherited ?? setting.Default;
  if (isExpression(value) || isRowExpression(setting)) {
    const sign = isRowExpression(setting) ? "" : "=";
    const text = asText(value).replace(/^=/, "");
    return (
      <TextInput
        {...attributes}
        mode={sign ? "expression" : "row"}
        text={text}
        onText={(next) => onChange(sign + next.replace(/^=(?=.)/, "") || undefined)}
      />
    );
  }
  if ((setting.Secret && !setting.Item) || isKept(value)) return <SecretInput {...props} />;
  if (namesConnection(setting)) return <ConnectionSelect {...props} />;
  switch (setting.Type) {
    case "boolean": {
      const on = isTrue(value ?? fallback);
      return (
        <button {...attributes} className="switch" role="switch" aria-checked={on} onClick={() => onChange(!on)} />
      );
    }
    case "choice": {
      const blank = fallback === undefined ? "Default" : `${choiceOf(setting, fallback) ?? asText(fallback)} (default)`;
      const chosen = value === undefined ? "" : choiceOf(setting, value);
      return <Select {...props} choices={setting.Choices ?? []} chosen={chosen} blank={blank} />;
    }
    case "list":
      return <ListControl {...props} />;
    case "map":
      return <MapControl {...props} />;
    case "object":
      return <ObjectControl {...props} />;
    default:
      return (
        <TextInput
          {...attributes}
          mode={setting.Type === "template" ? "template" : "text"}
          placeholder={asText(fallback)}
          text={asText(value)}
          onText={(text) => onChange(text === "" ? undefined : isNumeric(setting) ? numberOrText(text) : text)}
        />
      );
  }
}
