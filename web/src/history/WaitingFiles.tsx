import { useFlows } from "../api/live";
import { Card } from "../ui/Card";
import { count, dateTime } from "../ui/format";
import { fileName } from "./address";

/** The files that the sources have seen, and have not taken yet. */
export function WaitingFiles({ flow, search }: { flow?: string; search: string }) {
  const runs = useFlows()
    .filter(({ Id, File }) => flow === undefined || flow === Id || flow === File)
    .map(({ Id, Run, LastRun }) => ({ Id, Waiting: 0, WaitingFiles: [], ...(Run ?? LastRun) }));
  const unnamed = runs.reduce((sum, run) => sum + Math.max(run.Waiting - run.WaitingFiles.length, 0), 0);
  const files = runs
    .flatMap(({ Id, WaitingFiles }) => WaitingFiles.map((file) => ({ Id, name: fileName(file.URL), ...file })))
    .filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
  if (files.length + unnamed === 0) return null;
  return (
    <Card title="Waiting files" about="Seen at the source, and not taken yet.">
      <ul className="items">
        {files.map(({ Id, Node, name, URL, Cause, Until }) => (
          <li key={`${Id}/${Node}/${URL}`}>
            <div className="row wraps">
              <strong className="wrapped" title={URL}>
                {name}
              </strong>
              <span className="muted">
                {Id}
                {Until && ` · not before ${dateTime(Until)}`}
              </span>
            </div>
            <p>It waits because {Cause}.</p>
          </li>
        ))}
      </ul>
      {unnamed > 0 && <footer className="muted">{count(unnamed)} more are waiting, whose names are not kept.</footer>}
    </Card>
  );
}
