import { ChevronDown, ChevronRight } from "lucide-react";
import { useState, type ReactNode } from "react";

interface Props {
  title: string;
  children: ReactNode;
  note?: string;
  /** Opens the fold whenever it turns true. */
  urgent?: boolean;
}

export function Fold({ title, children, note, urgent = false }: Props) {
  const [state, setState] = useState({ open: urgent, urgent });
  if (state.urgent !== urgent) setState({ open: state.open || urgent, urgent });
  return (
    <section className="fold stack">
      <button className="plain row" aria-expanded={state.open} onClick={() => setState({ open: !state.open, urgent })}>
        {state.open ? <ChevronDown /> : <ChevronRight />}
        {title}
        <span className="muted end">{note}</span>
      </button>
      {state.open && children}
    </section>
  );
}
