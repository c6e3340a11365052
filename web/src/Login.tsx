import { useEffect, useState } from "react";
import { answer, api } from "./api/client";
import { checkSession, useSession } from "./api/session";
import { useUnsaved } from "./route";
import { Form, Input } from "./ui/Form";
import logo from "./ui/logo.svg";
import { Notice } from "./ui/Notice";

const returnKey = "flowrun.return";

/** Goes back to the address that a single sign-on has left. */
export function returnFromProvider() {
  const address = sessionStorage.getItem(returnKey);
  sessionStorage.removeItem(returnKey);
  if (address && !location.hash) location.replace(address);
}

async function signIn(read: (name: string) => string) {
  const Token = read("Token")
    .trim()
    .replace(/^.*[?&]token=([^#&]*).*$/, "$1");
  const body = Token ? { Token } : { Name: read("Name").trim(), Password: read("Password") };
  await answer(api.POST("/api/session", { body }));
  await checkSession();
}

/** Shows a dialog above all others, and keeps it there. */
const showOnTop = (dialog: HTMLDialogElement | null) => dialog?.showModal();

export function Login() {
  const { Ways: ways, Refusal: refusal } = useSession();
  const unsaved = useUnsaved();
  const [prefersToken, setPrefersToken] = useState(false);
  useEffect(() => {
    const check = () => void checkSession().catch(() => undefined); // it is asked again
    check();
    const timer = setInterval(check, 2000); // someone may sign in from another tab
    return () => clearInterval(timer);
  }, []);
  if (!ways) return null;
  const hasAccounts = ways.Password || ways.Sso;
  const byToken = prefersToken || !hasAccounts;
  return (
    <dialog className="login" aria-label="Sign in" ref={showOnTop} onClose={(event) => showOnTop(event.currentTarget)}>
      <div className="card stack">
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to flowrun</h1>
        {refusal && <Notice tone="error">{refusal}</Notice>}
        {ways.Sso && (
          <a
            className="button"
            href="api/sso/start"
            target={unsaved ? "_blank" : undefined}
            onClick={() => sessionStorage.setItem(returnKey, location.hash)}
          >
            Use single sign-on
          </a>
        )}
        {byToken && (
          <Form submit="Sign in" onSubmit={signIn}>
            {ways.ServeToken && (
              <p className="muted">
                Open the link that <code>flowrun serve</code> printed, or paste a token here.
              </p>
            )}
            <Input name="Token" type="password" autoComplete="off" autoFocus />
          </Form>
        )}
        {!byToken && ways.Password && (
          <Form submit="Sign in" onSubmit={signIn}>
            <Input name="Name" autoComplete="username" autoFocus />
            <Input name="Password" type="password" autoComplete="current-password" />
          </Form>
        )}
        {hasAccounts && (
          <button className="link" onClick={() => setPrefersToken(!prefersToken)}>
            {byToken ? "Use an account" : "Use a token"}
          </button>
        )}
      </div>
    </dialog>
  );
}
