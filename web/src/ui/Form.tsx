import { useId, useState, type ComponentProps, type ReactNode, type SyntheticEvent } from "react";
import { messageOf } from "../api/client";
import { Dialog } from "./Dialog";
import { Notice } from "./Notice";

/** Gives what a form has under a name, or "" if it has no such field. */
export type Read = (name: string) => string;

interface FormProps {
  submit: string;
  onSubmit: (read: Read) => Promise<unknown>;
  children: ReactNode;
}

/** A form that is sent once at a time, and keeps what was typed when the server refuses it. */
export function Form({ submit, onSubmit, children }: FormProps) {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  const send = (event: SyntheticEvent<HTMLFormElement>) => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    setState({ busy: true });
    onSubmit((name) => (fields.get(name) as string | null) ?? "").then(
      () => setState({}),
      (refusal: unknown) => setState({ error: messageOf(refusal) }),
    );
  };
  return (
    <form className="stack" onSubmit={send}>
      {children}
      {error && <Notice tone="error">{error}</Notice>}
      <button className="primary submit" disabled={busy}>
        {submit}
      </button>
    </form>
  );
}

/** A form in a dialog, which closes once the server has taken it. */
export function FormDialog({ title, onClose, onSubmit, ...form }: FormProps & { title: string; onClose: () => void }) {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form {...form} onSubmit={(read) => onSubmit(read).then(onClose)} />
    </Dialog>
  );
}

export function Labelled({
  label,
  help,
  children,
}: {
  label: string;
  help?: ReactNode;
  children: (id: string) => ReactNode;
}) {
  const id = useId();
  return (
    <div className="field">
      <label className="label" htmlFor={id}>
        {label}
      </label>
      {children(id)}
      {help && <small className="muted">{help}</small>}
    </div>
  );
}

type InputProps = { name: string; label?: string; help?: ReactNode } & ComponentProps<"input">;

export function Input({ label, help, ...input }: InputProps) {
  return (
    <Labelled label={label ?? input.name} help={help}>
      {(id) => <input id={id} required spellCheck={false} {...input} />}
    </Labelled>
  );
}

export function NewPassword({ label }: { label: string }) {
  return <Input name="New" label={label} type="password" autoComplete="new-password" help="12 characters or more." />;
}
