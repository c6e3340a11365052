import { useState } from "react";
import type { Problem, Setting } from "../api/types";
import { namesConnection, typeOf } from "../flow/catalog";
import { asObject, asText, get, objectOf, same, set, type JsonObject } from "../flow/json";
import { ConnectionTest } from "../remote/ConnectionTest";
import { useDraft, useEditorState } from "../store/editor";
import { OwnerContext, type Owner } from "../store/owner";
import { Fold } from "../ui/Fold";
import { AroundContext } from "./around";
import { arrange, hasLocation, nameOf } from "./arrange";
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

/** The names that are given now, and again whenever the connection changes, which moves the fields anyway. */
function useOpened(values: JsonObject) {
  const connection = asText(get(values, "Connection"));
  const [opened, setOpened] = useState({ connection, names: Object.keys(values) });
  if (opened.connection !== connection) setOpened({ connection, names: Object.keys(values) });
  return opened.names;
}

/** The form that a list of declared settings makes. */
export function SettingsForm({ owner, settings, values, problems, onChange }: Props) {
  const { params, connections } = useDraft();
  const node = owner.setting === undefined ? owner.node : undefined;
  const implied = useEditorState((state) => node && state.checked?.result.Nodes[node.id]?.Implied);
  const probes = useEditorState((state) => node && typeOf(state.catalog, node)?.Probes);
  const connection = get(connections, asText(get(values, "Connection")));
  const ofConnection = hasLocation(settings) ? asObject(connection) : {};
  const inherited = { ...implied, ...ofConnection };
  const opened = useOpened(values);
  const { location, main, folds } = arrange(settings, { opened, values, inherited, params, connections });
  const tried = settings.filter((setting) => probes ?? (setting.Group === "Location" || namesConnection(setting)));
  const login = objectOf(Object.entries(values).filter(([name]) => tried.some((one) => same(nameOf(one), name))));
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
      connectionGives={get(ofConnection, nameOf(setting)) !== undefined}
      problems={problemsOf(setting)}
      onChange={(value) => onChange(set(values, nameOf(setting), value), nameOf(setting))}
    />
  );
  return (
    <OwnerContext value={owner}>
      <AroundContext value={{ settings, values }}>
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
            <ConnectionTest values={login} onPin={(key) => onChange(set(values, "HostKey", key), "HostKey")} />
          </section>
        )}
        {main.length > 0 && (
          <section className="fields">
            {main.map(field)}
            {location.length === 0 && (probes ?? connection !== undefined) && (
              <ConnectionTest values={login} triesKeys={shown.includes("PrivateKey")} />
            )}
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
      </AroundContext>
    </OwnerContext>
  );
}
