import { useState } from "react";
import type { Problem, Setting } from "../api/types";
import { choiceOf, isExpression, namesConnection } from "../flow/catalog";
import { asText, keyOf, type Json } from "../flow/json";
import { useEditorState } from "../store/editor";
import { ListControl, MapControl } from "./Collections";
import { ObjectControl } from "./ObjectControl";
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

function BooleanControl({ setting, value, inherited, onChange, attributes }: ControlProps) {
  if (setting.Unset) {
    return (
      <select
        {...attributes}
        value={value === undefined ? "" : String(isTrue(value))}
        onChange={({ target }) => onChange(target.value === "" ? undefined : isTrue(target.value))}
      >
        <option value="">{[setting.Unset, asText(inherited)].filter(Boolean).join(": ")}</option>
        <option value="true">On</option>
        <option value="false">Off</option>
      </select>
    );
  }
  const on = isTrue(value ?? inherited ?? setting.Default);
  const toggle = () => onChange(setting.Overrides && !on === isTrue(inherited) ? undefined : !on);
  return <button {...attributes} className="switch" role="switch" aria-checked={on} onClick={toggle} />;
}

/** Text, a password or an expression. Typing can turn one into another, which then takes over the focus. */
function TypedControl(props: ControlProps) {
  const { setting, value, inherited, attributes } = props;
  const [typing, setTyping] = useState(false);
  const onChange = (next: Json | undefined) => {
    setTyping(true);
    props.onChange(next);
  };
  if (isExpression(value) || isRowExpression(setting)) {
    const sign = isRowExpression(setting) ? "" : "=";
    return (
      <TextInput
        {...attributes}
        autoFocus={typing}
        mode={sign ? "expression" : "row"}
        text={asText(value).replace(/^=/, "")}
        onText={(next) => onChange(sign + next.replace(/^=(?=.)/, "") || undefined)}
      />
    );
  }
  if (setting.Masked || isKept(value)) {
    const replace = (next: Json | undefined) => onChange(next === "==" && !setting.Masked ? "=" : next);
    return <SecretInput {...props} autoFocus={typing} onChange={replace} />;
  }
  return (
    <TextInput
      {...attributes}
      autoFocus={typing}
      mode={setting.Type === "template" ? "template" : "text"}
      columnsOf={setting.Columns}
      placeholder={asText(inherited ?? setting.Default)}
      text={asText(value)}
      onText={(text) => onChange(text === "" ? undefined : isNumeric(setting) ? numberOrText(text) : text)}
    />
  );
}

/** The input that suits a setting's type and its present value. */
export function Control(props: ControlProps) {
  const { setting, value, inherited } = props;
  if (isExpression(value) || isKept(value)) return <TypedControl {...props} />;
  if (namesConnection(setting)) return <ConnectionSelect {...props} />;
  switch (setting.Type) {
    case "boolean":
      return <BooleanControl {...props} />;
    case "choice": {
      const fallback = inherited ?? setting.Default;
      const unset = setting.Required ? "Choose one" : "Default";
      const blank = fallback === undefined ? unset : `${choiceOf(setting, fallback) ?? asText(fallback)} (default)`;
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
      return <TypedControl {...props} />;
  }
}
