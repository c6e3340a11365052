import { LoaderCircle, PlugZap } from "lucide-react";
import { use, useState } from "react";
import { answer, api, messageOf, ofFlow } from "../api/client";
import type { ConnectionCheck, HostKey } from "../api/types";
import { get, type JsonObject } from "../flow/json";
import { draftBody, useEditor } from "../store/editor";
import { ownerBody, OwnerContext } from "../store/owner";
import { duration } from "../ui/format";
import { Notice } from "../ui/Notice";
import { attempt } from "../ui/toast";

const keyAdvice = {
  new: "This flow has not met the server. Compare the key with the one that its owner gave you.",
  known: "This is the key that the flow trusts.",
  changed: "This is not the key that the flow trusts, so no password was sent. Ask the server's owner about it.",
};

function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

interface Props {
  values: JsonObject;
  /** Puts a fingerprint into the HostKey setting. */
  onPin?: (fingerprint: string) => void;
}

export function ConnectionTest({ values, onPin }: Props) {
  const editor = useEditor();
  const owner = use(OwnerContext);
  const [testing, setTesting] = useState(false);
  const [outcome, setOutcome] = useState<{ of: JsonObject; checks: ConnectionCheck[] }>();
  const test = async (of: JsonObject) => {
    setTesting(true);
    const checks = await answer(
      api.POST("/api/connect", { body: { ...draftBody(editor), ...ownerBody(owner) } }),
    ).catch((error: unknown) => [{ URL: "", Milliseconds: 0, Error: messageOf(error) }]);
    setOutcome({ of, checks });
    setTesting(false);
  };
  const trust = async ({ Address, Type, Fingerprint }: HostKey) => {
    if (!confirm(`Trust ${Fingerprint} for ${Address} from now on?`)) return;
    const body = { Address, Type, Fingerprint };
    await answer(api.PUT("/api/flows/{id}/host-key", { ...ofFlow(editor.getState().id), body }));
    await test(values);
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
      <button disabled={testing} onClick={() => attempt(test(values))}>
        {testing ? <LoaderCircle className="spin" /> : <PlugZap />} Test connection
      </button>
      {!testing &&
        outcome?.checks.map((check, index) => (
          <div key={index} ref={reveal} className={outcome.of === values ? "stack" : "stack outdated"}>
            <Notice tone={check.Error ? "error" : "success"}>
              {check.Error ?? `Connected to ${check.URL} in ${duration(check.Milliseconds)}.`} {check.Note}
            </Notice>
            {check.HostKey && keyOf(check.HostKey)}
          </div>
        ))}
    </div>
  );
}
