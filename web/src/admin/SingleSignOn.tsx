import { useCallback, useState } from "react";
import { answer, api, named } from "../api/client";
import { checkSession, useSession } from "../api/session";
import type { SsoSettings } from "../api/types";
import { useReloaded } from "../api/useReloaded";
import { Card } from "../ui/Card";
import { FormDialog, Input, type Read } from "../ui/Form";
import { attempt } from "../ui/toast";

const groups = ["Viewers", "Operators", "Admins"] as const;

async function turnOff() {
  if (!confirm("Turn single sign-on off, and end its sessions?")) return;
  await answer(api.DELETE("/api/sso"));
  await checkSession();
}

function SettingsForm({ settings, onClose }: { settings?: SsoSettings; onClose: () => void }) {
  const save = async (read: Read) => {
    const listed = groups.map(
      (name) =>
        [
          name,
          read(name)
            .split(",")
            .map((group) => group.trim())
            .filter(Boolean),
        ] as const,
    );
    const body = {
      ...settings,
      Issuer: read("Issuer"),
      ClientId: read("ClientId"),
      Url: read("Url"),
      ...Object.fromEntries(listed),
    };
    await answer(api.PUT("/api/sso", { body }));
    if (read("Secret"))
      await answer(api.PUT("/api/secrets/{name}", { ...named("SsoClientSecret"), body: { Value: read("Secret") } }));
    await checkSession();
  };
  return (
    <FormDialog title="Single sign-on" submit="Save" onSubmit={save} onClose={onClose}>
      <Input name="Issuer" type="url" placeholder="https://id.example.com" defaultValue={settings?.Issuer} />
      <Input name="ClientId" label="Client id" defaultValue={settings?.ClientId} />
      <Input
        name="Secret"
        label="Client secret"
        type="password"
        autoComplete="new-password"
        required={false}
        help="Stored as the secret SsoClientSecret. Leave it empty to keep that."
      />
      <Input
        name="Url"
        label="Address of this page"
        type="url"
        defaultValue={settings?.Url ?? location.origin}
        help="Register it with the provider, followed by /api/sso/callback."
      />
      {groups.map((name) => (
        <Input
          key={name}
          name={name}
          required={false}
          placeholder="The provider's groups, with commas"
          defaultValue={settings?.[name]?.join(", ")}
        />
      ))}
    </FormDialog>
  );
}

export function SingleSignOn() {
  const isOn = useSession((session) => session.Ways?.Sso);
  const { value, error, reload } = useReloaded(
    useCallback(async () => (isOn ? answer(api.GET("/api/sso")) : undefined), [isOn]),
  );
  const [editing, setEditing] = useState(false);
  const close = () => {
    setEditing(false);
    reload();
  };
  const actions = (
    <>
      {isOn && <button onClick={() => attempt(turnOff())}>Turn off</button>}
      <button disabled={isOn && !value} onClick={() => setEditing(true)}>
        {isOn ? "Change" : "Set up"}
      </button>
    </>
  );
  return (
    <Card
      title="Single sign-on"
      about={!isOn && "Off. It takes any OpenID Connect provider."}
      actions={actions}
      error={error}
    >
      {value && (
        <ul className="items">
          <li className="wrapped">
            <strong>{value.Settings.Issuer}</strong>
            <p className="muted">Redirects to {value.RedirectUrl}</p>
            {groups.map((name) => (
              <p key={name} className="muted">
                {name}: {value.Settings[name]?.length ? value.Settings[name].join(", ") : "no group"}
              </p>
            ))}
          </li>
        </ul>
      )}
      {editing && <SettingsForm settings={value?.Settings} onClose={close} />}
    </Card>
  );
}
