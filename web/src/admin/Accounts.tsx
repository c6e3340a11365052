import { Plus, Trash2, Users } from "lucide-react";
import { useState } from "react";
import { answer, api, named } from "../api/client";
import { checkSession, roles, useSession } from "../api/session";
import type { Account, AccountRole } from "../api/types";
import { useReloaded } from "../api/useReloaded";
import { Card } from "../ui/Card";
import { FormDialog, Input, NewPassword, type Read } from "../ui/Form";
import { IconButton } from "../ui/IconButton";
import { attempt } from "../ui/toast";
import { RoleChoice } from "./RoleChoice";
import { SingleSignOn } from "./SingleSignOn";
import { Tokens } from "./Tokens";

const list = () => answer(api.GET("/api/accounts"));

async function remove({ Name }: Account) {
  if (confirm(`Remove the account ${Name}, and end its sessions?`))
    await answer(api.DELETE("/api/accounts/{name}", named(Name)));
}

function NewAccount({ onClose }: { onClose: () => void }) {
  const [Role, setRole] = useState<AccountRole>("viewer");
  const [Sso, setSso] = useState(false);
  const hasProvider = useSession((session) => session.Ways?.Sso);
  const add = (read: Read) =>
    answer(
      api.POST("/api/accounts", {
        body: { Name: read("Name").trim(), Role, ...(Sso ? { Sso } : { Password: read("New") }) },
      }),
    );
  return (
    <FormDialog title="New account" submit="Add" onSubmit={add} onClose={onClose}>
      <Input
        name="Name"
        autoComplete="off"
        help={Sso && "As the provider gives it, which is usually the email address."}
      />
      <RoleChoice roles={roles} chosen={Role} onChoose={setRole} />
      {hasProvider && (
        <label className="row">
          <input type="checkbox" checked={Sso} onChange={() => setSso(!Sso)} /> Signs in by single sign-on
        </label>
      )}
      {!Sso && <NewPassword label="Password" />}
    </FormDialog>
  );
}

function ChangeAccount({ account, onClose }: { account: Account; onClose: () => void }) {
  const [Role, setRole] = useState(account.Role);
  const change = (read: Read) =>
    answer(
      api.PATCH("/api/accounts/{name}", { ...named(account.Name), body: { Role, Password: read("New") || undefined } }),
    );
  return (
    <FormDialog title={`Change ${account.Name}`} submit="Save" onSubmit={change} onClose={onClose}>
      <RoleChoice roles={roles} chosen={Role} onChoose={setRole} />
      {!account.Sso && (
        <Input
          name="New"
          label="New password"
          type="password"
          autoComplete="new-password"
          required={false}
          help="Leave it empty to keep the password."
        />
      )}
      <p className="muted">A lower role or a new password ends the account's sessions.</p>
    </FormDialog>
  );
}

function People() {
  const { value: accounts, error, reload } = useReloaded(list);
  const [editing, setEditing] = useState<Account | "new">();
  const changed = () => {
    setEditing(undefined);
    reload();
    attempt(checkSession()); // it may have been one's own account
  };
  const add = (
    <button className="primary" onClick={() => setEditing("new")}>
      <Plus /> New account
    </button>
  );
  return (
    <Card title="People" actions={add} error={error}>
      {accounts?.length === 0 && (
        <div className="empty">
          <Users /> Nobody has an account yet, so the audit log cannot tell people apart.
        </div>
      )}
      <ul className="items">
        {accounts?.map((account) => (
          <li key={account.Name}>
            <strong className="wrapped">{account.Name}</strong>
            <p className="muted">
              {account.Role} · {account.Sso ? "single sign-on" : "password"}
              {account.FromGroups && " · the provider's groups give the role"}
            </p>
            <div className="row actions">
              <IconButton icon={Trash2} label="Remove" onClick={() => attempt(remove(account).then(changed))} />
              {!account.FromGroups && <button onClick={() => setEditing(account)}>Change</button>}
            </div>
          </li>
        ))}
      </ul>
      {editing === "new" ? (
        <NewAccount onClose={changed} />
      ) : (
        editing && <ChangeAccount account={editing} onClose={changed} />
      )}
    </Card>
  );
}

export function Accounts() {
  return (
    <main className="page">
      <h1>Accounts</h1>
      <People />
      <Tokens />
      <SingleSignOn />
    </main>
  );
}
