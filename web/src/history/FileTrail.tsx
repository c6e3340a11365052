import { CircleAlert, Download, FileOutput, RotateCcw, Server, Table2, X, type LucideIcon } from "lucide-react";
import { useCallback, useState, type ReactNode } from "react";
import { answer, api } from "../api/client";
import type { FileRecord } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { linkTo } from "../route";
import { bytes, dateTime, plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Notice } from "../ui/Notice";
import { attempt } from "../ui/toast";
import { Outcome, type Choosing } from "./FileTable";

function Step({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children: ReactNode }) {
  return (
    <li>
      <span className="badge">
        <Icon />
      </span>
      <strong>{title}</strong>
      <div>{children}</div>
    </li>
  );
}

function Steps({ file }: { file: FileRecord }) {
  return (
    <ol className="trail">
      <Step icon={Server} title="Source">
        <code>{file.URL}</code>
      </Step>
      <Step icon={Download} title={`Taken by ${file.Node}`}>
        {bytes(file.Size)}, in <a href={linkTo({ page: "editor", flow: file.Flow })}>{file.Flow}</a>
        <br />
        {dateTime(file.Time)}
      </Step>
      {file.Rows > 0 && (
        <Step icon={Table2} title="Decoded">
          {plural(file.Rows, "row")}
          {file.Rejected ? `, and ${plural(file.Rejected, "row")} rejected` : ""}
        </Step>
      )}
      {file.Error ? (
        <Step icon={CircleAlert} title="Rolled back">
          <Notice tone="error">{file.Error}</Notice>
        </Step>
      ) : file.Skipped ? (
        <Step icon={CircleAlert} title="Skipped">
          <Notice tone="warning">It counts as a duplicate, although its content differs.</Notice>
        </Step>
      ) : (
        <Step icon={FileOutput} title={file.Outputs.length > 0 ? "Committed with" : "Committed"}>
          {file.Outputs.map((output, index) => (
            <code key={index}>{output}</code>
          ))}
          {file.Pending && <Notice tone="warning">Not delivered yet: {file.Pending.join(", ")}</Notice>}
          {file.GivenUp && <Notice tone="error">Given up: {file.GivenUp.join(", ")}</Notice>}
          {file.Outputs.length === 0 && !file.Pending && !file.GivenUp && "It gave no output."}
        </Step>
      )}
    </ol>
  );
}

/** One file's way from its source to its outputs. */
export function FileTrail({ file, onChoose }: { file: FileRecord } & Choosing) {
  const [forgotten, setForgotten] = useState<string>();
  const request = useCallback(() => ({ params: { path: { id: file.Flow, run: file.Run, seq: file.Seq } } }), [file]);
  const load = useCallback(() => answer(api.GET("/api/flows/{id}/runs/{run}/files/{seq}", request())), [request]);
  const { value: trail, error } = useLoaded(load, forgotten);
  const collectAgain = async () => {
    if (!confirm(`Collect ${file.Name} again? Its outputs will be produced a second time.`)) return;
    setForgotten((await answer(api.POST("/api/flows/{id}/runs/{run}/files/{seq}/forget", request()))).Message);
  };
  return (
    <aside className="panel" aria-label="What happened to this file">
      <header className="row">
        <h2 className="wrapped">{file.Name}</h2>
        <IconButton icon={X} label="Close" className="icon end" onClick={() => onChoose(undefined)} />
      </header>
      <div className="scroll">
        <section>
          <Steps file={file} />
        </section>
        <section className="stack">
          {error && <Notice tone="error">{error}</Notice>}
          {forgotten && <Notice tone="success">{forgotten}</Notice>}
          {trail && !file.Skipped && (
            <p className="muted">
              {trail.Marked
                ? "The flow remembers this file, and will not take it again."
                : "The flow has no mark for this file. A run takes it if the source has it under this name."}
            </p>
          )}
          {trail?.Marked && (
            <button onClick={() => attempt(collectAgain())}>
              <RotateCcw /> Collect again
            </button>
          )}
        </section>
        {trail && trail.Others.length > 0 && (
          <section className="stack">
            <h3>The same file in other runs</h3>
            {trail.Others.map((other) => (
              <button key={`${other.Run}/${other.Seq}`} className="plain row" onClick={() => onChoose(other)}>
                {dateTime(other.Time)} <Outcome file={other} />
              </button>
            ))}
          </section>
        )}
      </div>
    </aside>
  );
}
