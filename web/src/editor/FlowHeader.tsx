import { use, type ReactNode } from "react";
import { useStatus } from "../api/live";
import { useMay } from "../api/session";
import { OnSwitch, PendingPill, StatePill } from "../list/FlowState";
import { useUnsaved } from "../route";
import { EditorContext } from "../store/editor";
import { Header, Tab } from "../ui/Header";
import { FileControls } from "./FileControls";

export function FlowHeader({ id, actions }: { id: string; actions?: ReactNode }) {
  const status = useStatus(id);
  const isAdmin = useMay("admin");
  // What is wrong with a paused flow's file says nothing about the draft that is about to replace it.
  const unsaved = useUnsaved();
  const shown = unsaved && status?.Paused ? { ...status, Problems: [] } : status;
  return (
    <Header actions={actions}>
      <strong className="crumb clipped">{id}</strong>
      {use(EditorContext) ? <FileControls /> : status && <OnSwitch status={status} />}
      <span className="state">{shown && <StatePill status={shown} />}</span>
      <nav className="tabs">
        <Tab to={{ page: "editor", flow: id }} label={isAdmin ? "Editor" : "Definition"} />
        <Tab to={{ page: "history", flow: id }} label="History" />
        <Tab to={{ page: "versions", flow: id }} label="Versions" />
      </nav>
      {status && <PendingPill status={status} />}
    </Header>
  );
}
