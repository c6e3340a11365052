import type { ReactNode } from "react";
import { Notice } from "./Notice";

interface Props {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  error?: string;
  children?: ReactNode;
}

export function Card({ title, about, actions, error, children }: Props) {
  return (
    <section className="card" aria-label={title}>
      <header className="row wraps">
        <h2>{title}</h2>
        {about && <span className="muted">{about}</span>}
        {actions && <div className="row end">{actions}</div>}
      </header>
      {error && <Notice tone="error">{error}</Notice>}
      {children}
    </section>
  );
}
