import { useCallback } from "react";
import { useStatus } from "../api/live";
import { useMay } from "../api/session";
import { useLoaded } from "../api/useLoaded";
import { History } from "../history/History";
import { Versions } from "../history/Versions";
import { RunButton } from "../list/FlowRow";
import type { Route } from "../route";
import { loadFile } from "../store/saving";
import { Notice } from "../ui/Notice";
import { FlowHeader } from "./FlowHeader";

function Definition({ id }: { id: string }) {
  const status = useStatus(id);
  const { value: file, error } = useLoaded(
    useCallback(() => loadFile(id), [id]),
    status?.Revision,
  );
  return (
    <main className="page">
      <h1>Definition</h1>
      <p className="muted">Only an admin can change it.</p>
      {error && <Notice tone="error">{error}</Notice>}
      {status?.Problems.map(({ Warning, Node, Message }, index) => (
        <Notice key={index} tone={Warning ? "warning" : "error"}>
          {[Node, Message].filter(Boolean).join(": ")}
        </Notice>
      ))}
      {file?.Flow && (
        <pre className="card definition">{JSON.stringify({ ...file.Flow, Layout: undefined }, null, 2)}</pre>
      )}
    </main>
  );
}

/** A flow's pages for those who may not edit it. */
export function FlowView({ id, page }: { id: string; page: Route["page"] }) {
  const status = useStatus(id);
  const mayOperate = useMay("operator");
  return (
    <>
      <FlowHeader id={id} actions={mayOperate && status && <RunButton status={status} />} />
      {page === "editor" && <Definition id={id} />}
      {page === "history" && <History flow={id} />}
      {page === "versions" && <Versions flow={id} />}
    </>
  );
}
