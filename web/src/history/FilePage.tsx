import { X } from "lucide-react";
import { useCallback } from "react";
import { answer, api, Refusal } from "../api/client";
import { useRunStamp } from "../api/live";
import { useMay } from "../api/session";
import { useLoaded } from "../api/useLoaded";
import { dateTime } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Notice } from "../ui/Notice";
import { ofFile, type FileAddress } from "./address";
import { FileActions } from "./FileActions";
import { openFile, Outcome } from "./FileTable";
import { FileTrail } from "./FileTrail";

const trace = (path: ReturnType<typeof ofFile>) =>
  answer(api.GET("/api/flows/{id}/runs/{run}/files/{seq}", { params: { path } }));

/** A file that fails again gets a new record in place of the old one, so an address falls back on the name. */
async function find({ Flow, Name, Run, Seq }: FileAddress) {
  try {
    if (Run && Seq) return await trace({ id: Flow, run: Run, seq: Seq });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
  }
  const { Files } = await answer(api.GET("/api/files", { params: { query: { flow: Flow, q: Name, limit: 500 } } }));
  const latest = Files.find((file) => file.Name === Name);
  if (!latest) throw new Error(`The history of ${Flow} has no file of this name.`);
  return trace(ofFile(latest));
}

/** What happened to one file, and what can be done about it. */
export function FilePage({ Flow, Name, Run, Seq }: FileAddress) {
  const load = useCallback(() => find({ Flow, Name, Run, Seq }), [Flow, Name, Run, Seq]);
  const { value: trail, error } = useLoaded(load, useRunStamp(Flow));
  const mayOperate = useMay("operator");
  return (
    <aside className="panel file" aria-label="What happened to this file">
      <header className="row">
        <h2 className="wrapped">{Name}</h2>
        {trail && <Outcome file={trail.File} />}
        <IconButton icon={X} label="Close" className="icon end" onClick={() => openFile()} />
      </header>
      <div className="scroll">
        <section>
          {error && <Notice tone="error">{error}</Notice>}
          {trail && <FileTrail trail={trail} />}
        </section>
        {trail && mayOperate && <FileActions trail={trail} />}
        {trail && trail.Others.length > 0 && (
          <section className="stack">
            <h3>This name in other runs</h3>
            {trail.Others.map((other) => (
              <button key={`${other.Run}/${other.Seq}`} className="plain row" onClick={() => openFile(other)}>
                {dateTime(other.Time)} <Outcome file={other} />
              </button>
            ))}
          </section>
        )}
      </div>
    </aside>
  );
}
