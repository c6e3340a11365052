import { useCallback, useId, useState, type ReactNode, type SyntheticEvent } from "react";
import { messageOf } from "../api/client";
import type { FlowStatus } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { callersOf } from "../store/files";
import { Dialog } from "../ui/Dialog";
import { Notice } from "../ui/Notice";

/** Carries out a dialog's action. Success closes the dialog, and a refusal is kept to be shown in it. */
function useAction(action: () => Promise<unknown>, onClose: () => void) {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const start = (event: SyntheticEvent) => {
    event.preventDefault();
    setState({ busy: true });
    action().then(onClose, (error: unknown) => setState({ error: messageOf(error) }));
  };
  return { ...state, start };
}

interface NameProps {
  title: string;
  verb: string;
  name: string;
  onName: (name: string) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Asks for the name of a flow's file. */
export function NameDialog({ title, verb, name, onName, onClose, children }: NameProps) {
  const form = useId();
  const [typed, setTyped] = useState(name);
  const { busy, error, start } = useAction(() => onName(typed.trim().replace(/\.json$/, "")), onClose);
  const submit = (
    <button className="primary" form={form} disabled={busy}>
      {verb}
    </button>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={submit}>
      <form id={form} className="stack" onSubmit={start}>
        <label className="field">
          <span className="label">New name</span>
          <input
            required
            value={typed}
            onFocus={(event) => event.target.select()}
            onChange={(event) => setTyped(event.target.value)}
          />
        </label>
        <p className="muted">{children}</p>
        {error && <Notice tone="error">{error}</Notice>}
      </form>
    </Dialog>
  );
}

interface DeleteProps {
  status: FlowStatus;
  onDelete: () => Promise<unknown>;
  onClose: () => void;
}

export function DeleteDialog({ status: { File: file, Instance }, onDelete, onClose }: DeleteProps) {
  const callers = useLoaded(useCallback(() => callersOf(file), [file]));
  const { busy, error = callers.error, start } = useAction(onDelete, onClose);
  const actions = (
    <>
      <button onClick={onClose}>Keep it</button>
      <button className="danger" disabled={busy ?? !callers.value} onClick={start}>
        Delete
      </button>
    </>
  );
  return (
    <Dialog title={`Delete ${file}?`} onClose={onClose} actions={actions}>
      <p>
        This removes {file}.json{Instance && ", with all its instances"}. Its history and its memory of files stay in
        the data folder.
      </p>
      {callers.value?.map((caller) => (
        <Notice key={caller} tone="warning">
          The flow <strong>{caller}</strong> runs it, and will fail without it.
        </Notice>
      ))}
      {error && <Notice tone="error">{error}</Notice>}
    </Dialog>
  );
}
