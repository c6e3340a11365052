import { useState } from "react";
import { answer, api, messageOf, useLocked } from "./api/client";
import logo from "./ui/logo.svg";
import { Notice } from "./ui/Notice";

export function Login() {
  const [token, setToken] = useState("");
  const [error, setError] = useState<string>();
  const logIn = () =>
    answer(api.POST("/api/session", { body: { Token: token.trim().replace(/^.*[?&]token=/, "") } })).then(
      () => useLocked.setState(false),
      (refusal: unknown) => setError(messageOf(refusal)),
    );
  return (
    <main className="login">
      <form className="card stack" action={logIn}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to flowrun</h1>
        <p className="muted">
          Open the link that <code>flowrun serve</code> printed, or paste its token here.
        </p>
        <input
          type="password"
          aria-label="Token"
          placeholder="Token"
          autoFocus
          required
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
        {error && <Notice tone="error">{error}</Notice>}
        <button className="primary">Sign in</button>
      </form>
    </main>
  );
}
