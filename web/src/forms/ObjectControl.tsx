import { ChevronDown, Plus, X } from "lucide-react";
import { use, useState } from "react";
import type { Setting } from "../api/types";
import { asObject, get, set, unlessEmpty } from "../flow/json";
import { OwnerContext } from "../store/owner";
import { IconButton } from "../ui/IconButton";
import { AroundContext, overriddenBy } from "./around";
import { arrange, hasLocation, nameOf } from "./arrange";
import type { ControlProps } from "./Control";
import { Field } from "./Field";
import { SettingsForm } from "./SettingsForm";

function LocationControl({ setting: { Name, Fields = [] }, value, problems = [], onChange }: ControlProps) {
  const owner = use(OwnerContext);
  return (
    <div className="nested">
      <SettingsForm
        owner={{ ...owner, setting: Name }}
        settings={Fields.map((field) => ({ ...field, Group: "Location" }))}
        values={asObject(value)}
        problems={problems}
        onChange={(next) => onChange(unlessEmpty(next))}
      />
    </div>
  );
}

/** An object's main fields and those that are given, and the others on request. */
function FieldsControl({ setting: { Fields = [] }, value, onChange }: ControlProps) {
  const values = asObject(value);
  const around = use(AroundContext);
  const [expanded, setExpanded] = useState(false);
  const [opened, setOpened] = useState(Object.keys(values));
  // Moving a list's entries gives this control another entry's values.
  const added = Object.keys(values).filter((name) => !opened.includes(name));
  if (added.length > 0) setOpened([...opened, ...added]);
  const shown = expanded ? Fields : arrange(Fields, { values, opened }).main;
  const field = (setting: Setting) => (
    <Field
      key={setting.Name}
      setting={setting}
      nested
      value={get(values, nameOf(setting))}
      inherited={overriddenBy(setting, around)}
      onChange={(next) => onChange(unlessEmpty(set(values, nameOf(setting), next)))}
    />
  );
  return (
    <div className="fields inset">
      <AroundContext value={{ settings: Fields, values }}>{shown.map(field)}</AroundContext>
      {shown.length < Fields.length && (
        <button className="link more" onClick={() => setExpanded(true)}>
          <ChevronDown /> {Fields.length - shown.length} more
        </button>
      )}
    </div>
  );
}

export function ObjectControl(props: ControlProps) {
  const { setting, value, onChange, attributes } = props;
  if (hasLocation(setting.Fields ?? [])) return <LocationControl {...props} />;
  if (!setting.Optional) return <FieldsControl {...props} />;
  // Even an empty one has a meaning, as in "Csv": {}.
  if (value === undefined) {
    return (
      <button className="quiet" aria-label={`Use ${attributes["aria-label"]}`} onClick={() => onChange({})}>
        <Plus /> Use
      </button>
    );
  }
  return (
    <div className="entry boxed">
      <FieldsControl {...props} onChange={(next) => onChange(next ?? {})} />
      <IconButton icon={X} label={`Remove ${attributes["aria-label"]}`} onClick={() => onChange(undefined)} />
    </div>
  );
}
