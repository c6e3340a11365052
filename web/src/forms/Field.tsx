import { useId } from "react";
import type { Problem, Setting } from "../api/types";
import { isExpression } from "../flow/catalog";
import type { Json } from "../flow/json";
import { BrowseButton } from "../remote/BrowseButton";
import { label } from "../ui/format";
import { hasLocation } from "./arrange";
import { Control } from "./Control";
import { Problems } from "./Problems";
import { asExpression, asLiteral, isRowExpression } from "./values";

interface Props {
  setting: Setting;
  value: Json | undefined;
  /** What the named connection gives. */
  inherited?: Json;
  problems?: Problem[];
  nested?: boolean;
  onChange: (value: Json | undefined) => void;
}

/** One setting: its name, its control, its problems and its description. */
export function Field({ setting, value, inherited, problems = [], nested, onChange }: Props) {
  const id = useId();
  const name = label(setting.Name ?? "");
  const computed = isExpression(value);
  const switchable = !isRowExpression(setting.Item ?? setting);
  const isForm = !computed && hasLocation(setting.Fields ?? []);
  const own = problems.filter((problem) => !isForm || !problem.Setting?.includes("."));
  const inner = problems
    .filter((problem) => !own.includes(problem))
    .map((problem) => ({ ...problem, Setting: problem.Setting?.replace(/^[^.]*\./, "") }));
  const invalid = own.some((problem) => !problem.Warning);
  const toggle = () => {
    onChange(computed ? asLiteral(value) : asExpression(setting, value));
    requestAnimationFrame(() => document.getElementById(id)?.focus());
  };
  return (
    <div
      className="field"
      data-setting={setting.Name}
      data-type={computed ? "expression" : setting.Type}
      data-invalid={invalid}
    >
      <div className="heading">
        <label className={setting.Required ? "label required" : "label"} htmlFor={id} title={setting.Name}>
          {name}
        </label>
        {!nested && (
          <BrowseButton setting={setting} value={value} onChange={onChange}>
            <Field setting={setting} value={value} onChange={onChange} nested />
          </BrowseButton>
        )}
        {switchable && (
          <button
            className="fx"
            aria-pressed={computed}
            aria-label="Use an expression"
            title="Use an expression"
            onClick={toggle}
          >
            ƒx
          </button>
        )}
      </div>
      <Control
        setting={setting}
        value={value}
        inherited={inherited}
        problems={inner}
        onChange={onChange}
        attributes={{ id, "aria-label": name, "aria-invalid": invalid, "aria-describedby": `${id}-about` }}
      />
      <div id={`${id}-about`} className="about">
        <Problems problems={own} />
        {setting.Doc && (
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
