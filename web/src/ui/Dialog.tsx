import { X } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { createPortal } from "react-dom";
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
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input, textarea")?.focus();
  }, []);
  return createPortal(
    <dialog ref={dialog} className={wide ? "wide" : undefined} aria-label={title} onClose={onClose}>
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
