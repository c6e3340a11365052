import { KeyRound, Plus, Trash2 } from "lucide-react";
import { useState, type ClipboardEvent } from "react";
import { answer, api, named } from "../api/client";
import type { Secret } from "../api/types";
import { useReloaded } from "../api/useReloaded";
import { Card } from "../ui/Card";
import { FormDialog, Input, Labelled, type Read } from "../ui/Form";
import { dateTime } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { attempt } from "../ui/toast";

const sources: Record<string, string> = {
  stored: "Stored",
  file: "From --secrets",
  environment: "From the environment",
};

const list = () => answer(api.GET("/api/secrets"));

async function remove({ Name, Overrides }: Secret) {
  const effect = Overrides ? `Flows then use its value from the ${Overrides[0]}.` : "Flows that use it will fail.";
  if (confirm(`Remove the secret ${Name}? ${effect}`)) await answer(api.DELETE("/api/secrets/{name}", named(Name)));
}

function SecretForm({ name, taken, onClose }: { name: string; taken: string[]; onClose: () => void }) {
  const [key, setKey] = useState<string>();
  // A password field would drop the line breaks of a key.
  const keepLines = (event: ClipboardEvent) => {
    const pasted = event.clipboardData.getData("text");
    if (pasted.trim().includes("\n")) setKey(pasted);
  };
  const store = async (read: Read) => {
    const chosen = name || read("Name").trim();
    if (!name && taken.includes(chosen.toUpperCase()))
      throw new Error(`There is a secret ${chosen} already. Use its Change button.`);
    await answer(api.PUT("/api/secrets/{name}", { ...named(chosen), body: { Value: read("Value") } }));
  };
  return (
    <FormDialog title={name ? `Change ${name}` : "New secret"} submit="Store" onSubmit={store} onClose={onClose}>
      {!name && <Input name="Name" placeholder="AcmePassword" autoComplete="off" />}
      <Labelled label="Value" help="It is never shown again. Flows use it from their next run on.">
        {(id) =>
          key === undefined ? (
            <input id={id} name="Value" type="password" required autoComplete="new-password" onPaste={keepLines} />
          ) : (
            <textarea id={id} name="Value" required spellCheck={false} defaultValue={key} />
          )
        }
      </Labelled>
    </FormDialog>
  );
}

export function Secrets() {
  const { value: secrets, error, reload } = useReloaded(list);
  const [editing, setEditing] = useState<string>();
  const add = (
    <button className="primary" onClick={() => setEditing("")}>
      <Plus /> New secret
    </button>
  );
  const close = () => {
    setEditing(undefined);
    reload();
  };
  return (
    <main className="page">
      <h1>Secrets</h1>
      <Card
        title="Passwords and keys"
        about="A flow uses one as =Secrets.Name. Nobody can read it back."
        actions={add}
        error={error}
      >
        {secrets?.length === 0 && (
          <div className="empty">
            <KeyRound /> No secret is set.
          </div>
        )}
        <ul className="items">
          {secrets?.map((secret) => (
            <li key={secret.Name}>
              <strong className="wrapped">{secret.Name}</strong>
              <p className="muted">
                {sources[secret.Source]}
                {secret.Changed && ` · changed ${dateTime(secret.Changed)}`}
                {secret.Overrides && ` · in place of another value from the ${secret.Overrides.join(" and the ")}`}
              </p>
              <div className="row actions">
                {secret.Source === "stored" && (
                  <IconButton icon={Trash2} label="Remove" onClick={() => attempt(remove(secret).then(reload))} />
                )}
                <button onClick={() => setEditing(secret.Name)}>Change</button>
              </div>
            </li>
          ))}
        </ul>
      </Card>
      {editing !== undefined && (
        <SecretForm name={editing} taken={secrets?.map(({ Name }) => Name) ?? []} onClose={close} />
      )}
    </main>
  );
}
