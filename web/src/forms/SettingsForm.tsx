import { useState } from "react";
import type { Problem, Setting } from "../api/types";
import { asObject, asText, get, same, set, type JsonObject } from "../flow/json";
import { ConnectionTest } from "../remote/ConnectionTest";
import { useDraft } from "../store/editor";
import { OwnerContext, type Owner } from "../store/owner";
import { Fold } from "../ui/Fold";
import { arrange, hasLocation, nameOf, protocolOf } from "./arrange";
import { Field } from "./Field";
import { Problems } from "./Problems";

interface Props {
  owner: Owner;
  settings: Setting[];
  values: JsonObject;
  problems: Problem[];
  onChange: (values: JsonObject, changed: string) => void;
}

const fieldOf = (problem: Problem) => problem.Setting?.split(/[.[]/)[0] ?? "";

/** The form that a list of declared settings makes. */
export function SettingsForm({ owner, settings, values, problems, onChange }: Props) {
  const { params, connections } = useDraft();
  const [opened] = useState(Object.keys(values));
  const connection = get(connections, asText(get(values, "Connection")));
  const inherited = hasLocation(settings) ? asObject(connection) : {};
  const { location, main, folds } = arrange(settings, {
    opened,
    values,
    protocol: protocolOf(settings, values, inherited, params),
    connections,
  });
  const shown = [...location, ...main, ...[...folds.values()].flat()].map(nameOf);
  const isShown = (name: string) => shown.some((other) => same(other, name));
  const unknown = Object.keys(values).filter((name) => !isShown(name));
  const general = problems.filter((problem) => !isShown(fieldOf(problem)));
  const problemsOf = (setting: Setting) => problems.filter((problem) => same(fieldOf(problem), nameOf(setting)));
  const field = (setting: Setting) => (
    <Field
      key={setting.Name}
      setting={setting}
      value={get(values, nameOf(setting))}
      inherited={get(inherited, nameOf(setting))}
      problems={problemsOf(setting)}
      onChange={(value) => onChange(set(values, nameOf(setting), value), nameOf(setting))}
    />
  );
  return (
    <OwnerContext value={owner}>
      {general.length + unknown.length > 0 && (
        <section className="stack">
          <Problems problems={general} />
          {unknown.map((name) => (
            <button key={name} onClick={() => onChange(set(values, name, undefined), name)}>
              Remove the unknown setting {name}
            </button>
          ))}
        </section>
      )}
      {location.length > 0 && (
        <section className="fields">
          {location.map(field)}
          <ConnectionTest values={values} onPin={(key) => onChange(set(values, "HostKey", key), "HostKey")} />
        </section>
      )}
      {main.length > 0 && (
        <section className="fields">
          {main.map(field)}
          {location.length === 0 && connection !== undefined && <ConnectionTest values={values} />}
        </section>
      )}
      {[...folds].map(([group, members]) => (
        <Fold
          key={group}
          title={owner.node && !owner.setting && group ? group : "More settings"}
          note={String(members.length)}
          urgent={members.some((setting) => problemsOf(setting).length > 0)}
        >
          <div className="fields">{members.map(field)}</div>
        </Fold>
      ))}
    </OwnerContext>
  );
}
