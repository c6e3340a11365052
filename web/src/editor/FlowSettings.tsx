import { Plus, Trash2, X } from "lucide-react";
import type { Problem } from "../api/types";
import { asObject, asText, freeName, get, same, set, type Json } from "../flow/json";
import { renameConnection, renameParam } from "../flow/references";
import { NameInput } from "../forms/NameInput";
import { nameRefusal } from "../forms/names";
import { ParamsForm } from "../forms/ParamsForm";
import { Problems } from "../forms/Problems";
import { SettingsForm } from "../forms/SettingsForm";
import { edit, useCatalog, useDraft, useEditor, useEditorState } from "../store/editor";
import { IconButton } from "../ui/IconButton";

function FlowName() {
  const editor = useEditor();
  const file = useEditorState((state) => state.file);
  const name = asText(get(useDraft().source, "Name")) || file.replace(/\.jsonc$/, "");
  return (
    <section className="stack">
      <h3>Name</h3>
      <p className="muted">
        Its history and its memory of files are kept under this name, whatever its file is called.
      </p>
      <NameInput
        label="Name of the flow"
        name={name}
        refusal={(wish) => nameRefusal(wish, name, [])}
        onRename={(to) => edit(editor, (draft) => ({ ...draft, source: set(draft.source, "Name", to) }))}
      />
    </section>
  );
}

function Deadline({ problems }: { problems: Problem[] }) {
  const editor = useEditor();
  const catalog = useCatalog();
  const deadline = get(useDraft().source, "Deadline");
  const setDeadline = (value: Json | undefined, topic?: string) =>
    edit(editor, (draft) => ({ ...draft, source: set(draft.source, "Deadline", value) }), topic);
  const own = problems.flatMap(({ Setting = "", ...problem }) => {
    const [section, ...within] = Setting.split(".");
    return !problem.Node && section === "Deadline" ? { ...problem, Setting: within.join(".") } : [];
  });
  return (
    <section className="stack">
      <h3>Deadline</h3>
      <p className="muted">Raises an alert when files have not come by a time of day.</p>
      {deadline === undefined ? (
        <button className="quiet" onClick={() => setDeadline({ By: "07:00" })}>
          <Plus /> Add a deadline
        </button>
      ) : (
        <>
          <div className="card connection" role="group" aria-label="Deadline">
            <SettingsForm
              owner={{}}
              settings={catalog.Deadline}
              values={asObject(deadline)}
              problems={own}
              onChange={(values, topic) => setDeadline(values, `deadline.${topic}`)}
            />
          </div>
          <button className="quiet" onClick={() => setDeadline(undefined)}>
            <Trash2 /> Remove the deadline
          </button>
        </>
      )}
    </section>
  );
}

/** What the nodes of a flow share: its name, parameters, named connections and deadline. */
export function FlowSettings() {
  const editor = useEditor();
  const catalog = useCatalog();
  const { params, connections } = useDraft();
  const problems = useEditorState((state) => state.checked?.result.Problems) ?? [];
  const names = Object.keys(connections);
  const setConnection = (name: string, value: Json | undefined, topic?: string) =>
    edit(editor, (draft) => ({ ...draft, connections: set(draft.connections, name, value) }), topic);
  return (
    <aside className="panel" aria-label="Flow settings">
      <header className="row">
        <h2>Flow settings</h2>
        <IconButton
          icon={X}
          label="Close"
          className="icon end"
          onClick={() => editor.setState({ showsFlowSettings: false })}
        />
      </header>
      <div className="scroll">
        <FlowName />
        <section className="stack">
          <h3>Parameters</h3>
          <p className="muted">Values that expressions read as Params.Name. Saving stores a password as a secret.</p>
          <ParamsForm
            params={params}
            onRename={(from, to) => edit(editor, (draft) => renameParam(catalog, draft, from, to))}
            onChange={(next, topic) => edit(editor, (draft) => ({ ...draft, params: next }), topic)}
          />
          <Problems problems={problems.filter((problem) => !problem.Node && problem.Setting?.startsWith("Params"))} />
        </section>
        <section className="stack">
          <h3>Connections</h3>
          <p className="muted">A server's address and login, for several nodes to use by name.</p>
          {names.map((name, index) => (
            <div key={index} className="card connection" role="group" aria-label={`Connection ${name}`}>
              <header className="row top">
                <NameInput
                  label="Connection name"
                  name={name}
                  refusal={(wish) => nameRefusal(wish, name, names)}
                  onRename={(to) => edit(editor, (draft) => renameConnection(catalog, draft, name, to))}
                />
                <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setConnection(name, undefined)} />
              </header>
              <SettingsForm
                owner={{ connection: name }}
                settings={catalog.Location.map((setting) => ({ ...setting, Group: "Location" }))}
                values={asObject(connections[name])}
                problems={problems.filter((problem) => same(problem.Connection ?? "", name))}
                onChange={(values, topic) => setConnection(name, values, `connection ${name}.${topic}`)}
              />
            </div>
          ))}
          <button className="quiet" onClick={() => setConnection(freeName("partner", names), {})}>
            <Plus /> Add a connection
          </button>
        </section>
        <Deadline problems={problems} />
      </div>
    </aside>
  );
}
