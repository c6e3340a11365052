import { CircleUser, LogOut, SunMoon } from "lucide-react";
import { useState, type ReactNode } from "react";
import { answer, api } from "../api/client";
import { useSession } from "../api/session";
import { linkTo, useRoute, useUnsaved, type Route } from "../route";
import { FormDialog, Input, NewPassword, type Read } from "./Form";
import { IconButton } from "./IconButton";
import logo from "./logo.svg";
import { toggleTheme } from "./theme";
import { attempt, toast } from "./toast";

/** Loads the page anew, so that the next person finds nothing of what this one could see. */
async function signOut() {
  if (useUnsaved.getState() && !confirm("Sign out, and lose your unsaved changes?")) return;
  await answer(api.DELETE("/api/session"));
  useUnsaved.setState(false);
  location.reload();
}

async function changePassword(read: Read) {
  await answer(api.PUT("/api/session/password", { body: { Current: read("Current"), New: read("New") } }));
  toast("success", "Your password is changed, and your other sessions have ended.");
}

function Caller() {
  const caller = useSession((session) => session.Caller);
  const [changing, setChanging] = useState(false);
  if (!caller) return null;
  const who = (
    <>
      <CircleUser />
      <span className="clipped">{caller.Name}</span>
      <span className="muted">{caller.Role}</span>
    </>
  );
  if (caller.Via !== "password") return <span className="caller row">{who}</span>;
  return (
    <>
      <button className="caller plain" title="Change your password" onClick={() => setChanging(true)}>
        {who}
      </button>
      {changing && (
        <FormDialog
          title="Change your password"
          submit="Change"
          onSubmit={changePassword}
          onClose={() => setChanging(false)}
        >
          <Input name="Current" label="Current password" type="password" autoComplete="current-password" />
          <NewPassword label="New password" />
        </FormDialog>
      )}
    </>
  );
}

export function Header({ children, actions }: { children?: ReactNode; actions?: ReactNode }) {
  const inFlow = useRoute((route) => route.flow !== undefined);
  return (
    <header className="header">
      <a className="brand" href={linkTo({ page: "flows" })}>
        <img src={logo} alt="" width={24} height={24} />
        <span>flowrun</span>
      </a>
      {children}
      {actions && <div className="row actions">{actions}</div>}
      <div className="row end">
        {!inFlow && <Caller />}
        <IconButton icon={SunMoon} label="Switch between light and dark" onClick={toggleTheme} />
        <IconButton icon={LogOut} label="Sign out" onClick={() => attempt(signOut())} />
      </div>
    </header>
  );
}

export function Tab({ to, label }: { to: Route; label: string }) {
  const current = useRoute((route) => route.page === to.page);
  return (
    <a href={linkTo(to)} aria-current={current ? "page" : undefined}>
      {label}
    </a>
  );
}
