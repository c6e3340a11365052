import { LoaderCircle, PlugZap } from "lucide-react";
import { use, useEffect, useState } from "react";
import { answer, api, messageOf, ofFlow } from "../api/client";
import type { ConnectionCheck, HostKey } from "../api/types";
import type { Draft } from "../flow/draft";
import { asText, get, set, type JsonObject } from "../flow/json";
import { draftBody, useDraft, useEditor } from "../store/editor";
import { ownerBody, OwnerContext } from "../store/owner";
import { duration } from "../ui/format";
import { Notice } from "../ui/Notice";
import { reveal } from "../ui/reveal";
import { attempt } from "../ui/toast";

const keyAdvice = {
  new: "This flow has not met the server. Compare the key with the one that its owner gave you.",
  known: "This is the key that the flow trusts.",
  changed: "This is not the key that the flow trusts, so no password was sent. Ask the server's owner about it.",
};

interface Props {
  /** The settings that a test tries. */
  values: JsonObject;
  triesKeys?: boolean;
  /** Puts a fingerprint into the HostKey setting. */
  onPin?: (fingerprint: string) => void;
}

/** All that a test's outcome depends on. Pinning the key that it found changes nothing. */
function basisOf(values: JsonObject, { connections, params }: Draft, checks: ConnectionCheck[]) {
  const found = checks.some((check) => check.HostKey && check.HostKey.Fingerprint === get(values, "HostKey"));
  const connection = get(connections, asText(get(values, "Connection")));
  return JSON.stringify([found ? set(values, "HostKey", undefined) : values, connection, params]);
}

function verdictOf({ Error: error, URL: url, Note: note = "", Milliseconds }: ConnectionCheck) {
  const sentence = note && `${note.charAt(0).toUpperCase()}${note.slice(1)}.`;
  return error ?? (url ? `Connected to ${url} in ${duration(Milliseconds)}. ${sentence}` : sentence);
}

export function ConnectionTest({ values, triesKeys, onPin }: Props) {
  const editor = useEditor();
  const owner = use(OwnerContext);
  const draft = useDraft();
  const [testing, setTesting] = useState<AbortController>();
  const [outcome, setOutcome] = useState<{ basis: string; checks: ConnectionCheck[] }>();
  useEffect(() => () => testing?.abort(), [testing]);
  const test = async () => {
    const control = new AbortController();
    setTesting(control);
    setOutcome(undefined);
    const body = { ...draftBody(editor), ...ownerBody(owner) };
    const checks = await answer(api.POST("/api/connect", { body, signal: control.signal })).catch((error: unknown) => [
      { URL: "", Milliseconds: 0, Error: messageOf(error) },
    ]);
    if (control.signal.aborted) return;
    setOutcome({ basis: basisOf(values, draft, checks), checks });
    setTesting(undefined);
  };
  const stale = outcome && outcome.basis !== basisOf(values, draft, outcome.checks);
  const checks = stale ? undefined : outcome?.checks;
  const trust = async ({ Address, Type, Fingerprint }: HostKey) => {
    if (!confirm(`Trust ${Fingerprint} for ${Address} from now on?`)) return;
    const body = { Address, Type, Fingerprint };
    await answer(api.PUT("/api/flows/{id}/host-key", { ...ofFlow(editor.getState().id), body }));
    await test();
  };
  const pinned = get(values, "HostKey");
  const keyOf = (key: HostKey) => (
    <div className="host-key">
      <span className="label">{key.Status === "changed" ? "New host key" : `Host key (${key.Type})`}</span>
      <code>{key.Fingerprint}</code>
      <span className="muted">{pinned === key.Fingerprint ? "This key is pinned." : keyAdvice[key.Status]}</span>
      {key.Status === "new" && onPin && pinned === undefined && (
        <button onClick={() => onPin(key.Fingerprint)}>Pin this key</button>
      )}
      {key.Status === "changed" && pinned === undefined && (
        <button className="danger" onClick={() => attempt(trust(key))}>
          Trust the new key
        </button>
      )}
    </div>
  );
  return (
    <div className="stack" role="group" aria-label="Connection test">
      <button onClick={() => (testing ? setTesting(undefined) : attempt(test()))}>
        {testing ? <LoaderCircle className="spin" /> : <PlugZap />}
        {testing ? "Cancel the test" : triesKeys ? "Test the keys" : "Test connection"}
      </button>
      {stale && <Notice tone="info">The settings have changed since the last test.</Notice>}
      {checks?.length === 0 && (
        <Notice tone="info">These settings name no server or key that can be tried before a run.</Notice>
      )}
      {checks?.map((check, index) => (
        <div key={index} ref={reveal} className="stack">
          <Notice tone={check.Error ? "error" : "success"}>{verdictOf(check)}</Notice>
          {check.HostKey && keyOf(check.HostKey)}
        </div>
      ))}
    </div>
  );
}
