import { useId, useState } from "react";
import type { Problem, Setting } from "../api/types";
import { isExpression } from "../flow/catalog";
import type { Json } from "../flow/json";
import { BrowseButton } from "../remote/BrowseButton";
import { label } from "../ui/format";
import { Notice } from "../ui/Notice";
import { hasLocation } from "./arrange";
import { Control } from "./Control";
import { Problems } from "./Problems";
import { asExpression, asLiteral, isKept, isRowExpression } from "./values";

interface Props {
  setting: Setting;
  value: Json | undefined;
  /** What is in effect without a value, if that is not the setting's default. */
  inherited?: Json;
  connectionGives?: boolean;
  problems?: Problem[];
  nested?: boolean;
  onChange: (value: Json | undefined) => void;
}

/**
 * Switches between a value and an expression. What cannot be converted stays in the flow, behind an
 * empty control of the other kind, until something is entered there.
 */
function useExpressionToggle({ setting, value, onChange }: Props) {
  const [held, setHeld] = useState<{ value: Json | undefined }>();
  const holding = held !== undefined && held.value === value;
  const blank = isExpression(value) ? undefined : setting.Secret ? "=Secrets." : "=";
  const change = (next: Json | undefined) => {
    setHeld(undefined);
    onChange(next);
  };
  const toggle = () => {
    const converted = isExpression(value) ? asLiteral(value) : asExpression(setting, value);
    if (holding) setHeld(undefined);
    else if (converted !== undefined || value === "=") change(converted);
    else setHeld({ value });
  };
  return { shown: holding ? blank : value, holdsValue: holding && value !== undefined, change, toggle };
}

/** One setting: its name, its control, its problems and its description. */
export function Field(props: Props) {
  const { setting, value, inherited, connectionGives, problems = [], nested } = props;
  const id = useId();
  const name = label(setting.Name ?? "");
  const { shown, holdsValue, change, toggle } = useExpressionToggle(props);
  const computed = isExpression(shown);
  const switchable = !isRowExpression(setting.Item ?? setting);
  const isForm = !computed && hasLocation(setting.Fields ?? []);
  const own = problems.filter((problem) => !isForm || !problem.Setting?.includes("."));
  const inner = problems
    .filter((problem) => !own.includes(problem))
    .map((problem) => ({ ...problem, Setting: problem.Setting?.replace(/^[^.]*\./, "") }));
  const invalid = own.some((problem) => !problem.Warning);
  const isDocQuoted = own.some(({ Message }) => setting.Doc && Message.includes(setting.Doc));
  const toggleAndFocus = () => {
    toggle();
    requestAnimationFrame(() => document.getElementById(id)?.focus());
  };
  return (
    <div
      className="field"
      data-setting={setting.Name}
      data-type={computed ? "expression" : setting.Unset ? "choice" : setting.Type}
      data-invalid={invalid}
    >
      <div className="heading">
        <label className={setting.Required ? "label required" : "label"} htmlFor={id} title={setting.Name}>
          {name}
        </label>
        {!nested && (
          <BrowseButton setting={setting} value={value} onChange={change}>
            <Field setting={setting} value={value} onChange={change} nested />
          </BrowseButton>
        )}
        {setting.Secret && !setting.Item && computed && isExpression(value) && (
          <button className="link" onClick={toggleAndFocus}>
            Type a new one
          </button>
        )}
        {switchable && (
          <button
            className="fx"
            aria-pressed={computed}
            aria-label="Use an expression"
            title="Use an expression"
            onClick={toggleAndFocus}
          >
            ƒx
          </button>
        )}
      </div>
      <Control
        setting={setting}
        value={shown}
        inherited={inherited}
        problems={inner}
        onChange={change}
        attributes={{ id, "aria-label": name, "aria-invalid": invalid, "aria-describedby": `${id}-about` }}
      />
      <div id={`${id}-about`} className="about">
        <Problems problems={own} />
        {holdsValue && (
          <Notice tone="info">
            {isExpression(value) ? <code>{value}</code> : "The present value"} stays until you enter another.
          </Notice>
        )}
        {setting.Masked && !computed && shown !== undefined && !isKept(shown) && (
          <Notice tone="info">Saving stores it as a secret, outside the flow's file.</Notice>
        )}
        {connectionGives && value !== undefined && (
          <Notice tone="info">
            This overrides the connection.{" "}
            <button className="link" onClick={() => change(undefined)}>
              Use the connection's
            </button>
          </Notice>
        )}
        {setting.Doc && !isDocQuoted && (
          <details>
            <summary tabIndex={-1} title={setting.Doc}>
              {setting.Doc}
            </summary>
          </details>
        )}
      </div>
    </div>
  );
}
