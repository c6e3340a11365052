import { X } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { useLocked } from "../api/client";
import { IconButton } from "./IconButton";

interface Props {
  title: string;
  onClose: () => void;
  children: ReactNode;
  actions?: ReactNode;
  wide?: boolean;
}

export function Dialog({ title, onClose, children, actions, wide }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  // A modal dialog lies above all else, so it steps aside for the sign-in, and comes back as it was.
  const locked = useLocked();
  useEffect(() => {
    if (locked) return dialog.current?.close();
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input, textarea")?.focus();
  }, [locked]);
  return createPortal(
    <dialog
      ref={dialog}
      className={wide ? "wide" : undefined}
      aria-label={title}
      onClose={locked ? undefined : onClose}
    >
      <header className="row">
        <h2>{title}</h2>
        <IconButton icon={X} label="Close" className="icon end" onClick={() => dialog.current?.close()} />
      </header>
      <div className="stack">{children}</div>
      {actions && <footer className="row">{actions}</footer>}
    </dialog>,
    document.body,
  );
}
