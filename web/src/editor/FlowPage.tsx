import { ReactFlowProvider } from "@xyflow/react";
import { useCallback, useEffect, useState } from "react";
import { answer, api } from "../api/client";
import { useStatus } from "../api/live";
import { useLoaded } from "../api/useLoaded";
import { History } from "../history/History";
import { Versions } from "../history/Versions";
import { useUnsaved, type Route } from "../route";
import { createEditor, EditorContext, isDirty, type Editor } from "../store/editor";
import { loadFile } from "../store/saving";
import { Notice } from "../ui/Notice";
import { Actions } from "./Actions";
import { Conflict } from "./Conflict";
import { FlowHeader } from "./FlowHeader";
import { Workbench } from "./Workbench";

interface Props {
  id: string;
  page: Route["page"];
}

/** Gives no editor for a file that is too broken to be edited without loss. */
async function open(id: string): Promise<Editor | "broken"> {
  const [file, catalog, server] = await Promise.all([
    loadFile(id),
    answer(api.GET("/api/catalog")),
    answer(api.GET("/api/server")),
  ]);
  if (!file.Flow) return "broken";
  return createEditor({
    id,
    file: file.Status.File,
    catalog,
    secrets: server.Secrets,
    flow: file.Flow,
    revision: file.Revision,
  });
}

function BrokenFile({ id, onChange }: { id: string; onChange: (revision?: string) => void }) {
  const status = useStatus(id);
  const revision = status?.Revision;
  useEffect(() => onChange(revision), [onChange, revision]);
  return (
    <main className="page">
      <h1>{id}.json cannot be shown</h1>
      <p className="muted">Mend it in a text editor. It opens here as soon as you have saved it.</p>
      {status?.Problems.map((problem, index) => (
        <Notice key={index} tone={problem.Warning ? "warning" : "error"}>
          {problem.Line !== undefined && `Line ${problem.Line}, column ${problem.Column ?? 1}: `}
          {problem.Message}
        </Notice>
      ))}
    </main>
  );
}

export function FlowPage({ id, page }: Props) {
  const [brokenRevision, setBrokenRevision] = useState<string>();
  // A flow that is missing opens once it is there, as after going back to a version of it.
  const exists = useStatus(id) !== undefined;
  const [hasExisted, setHasExisted] = useState(exists);
  if (exists && !hasExisted) setHasExisted(true);
  const { value, error } = useLoaded(
    useCallback(() => open(id), [id]),
    `${hasExisted}/${brokenRevision}`,
  );
  const editor = value === "broken" ? undefined : value;
  useEffect(() => {
    const unsubscribe = editor?.subscribe((now, before) => {
      if (now.line !== before.line || now.saved !== before.saved) useUnsaved.setState(isDirty(now));
    });
    return () => {
      unsubscribe?.();
      useUnsaved.setState(false);
    };
  }, [editor]);
  return (
    <EditorContext value={editor}>
      <FlowHeader id={id} actions={editor && <Actions editing={page === "editor"} />} />
      {editor && <Conflict />}
      {error && page !== "versions" && (
        <main className="page">
          <Notice tone="error">{error}</Notice>
        </main>
      )}
      {page === "history" && !error && <History flow={id} />}
      {page === "versions" && <Versions flow={id} />}
      {page === "editor" && value === "broken" && <BrokenFile id={id} onChange={setBrokenRevision} />}
      {page === "editor" && editor && (
        <ReactFlowProvider>
          <Workbench />
        </ReactFlowProvider>
      )}
    </EditorContext>
  );
}
