import { useCallback, useState } from "react";
import { answer, api } from "../api/client";
import { useLive } from "../api/live";
import type { Run } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { dateTime, plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { FileTable } from "./FileTable";
import { Pager } from "./Pager";

export function RunFiles({ flow, run }: { flow: string; run: Run }) {
  const [marks, setMarks] = useState<number[]>([]);
  const after = marks.at(-1);
  const load = useCallback(
    (signal: AbortSignal) => {
      const params = { path: { id: flow, run: run.ID }, query: { after } };
      return answer(api.GET("/api/flows/{id}/runs/{run}/files", { params, signal }));
    },
    [flow, run.ID, after],
  );
  const edits = useLive((live) => live.edits);
  const { value, error } = useLoaded(load, `${run.Status}/${edits}`);
  const facts = [
    `Started by ${run.Trigger}`,
    run.FailedFiles > 0 && `${plural(run.FailedFiles, "file")} failed`,
    run.Skipped > 0 && `${plural(run.Skipped, "duplicate")} skipped`,
    run.Waiting && `${plural(run.Waiting, "file")} left for a later run`,
    run.First && `${plural(run.Repeats ?? 0, "earlier run")} failed in the same way, since ${dateTime(run.First)}`,
    run.Warnings > 0 && `${plural(run.Warnings, "warning")} in the log`,
  ];
  return (
    <div className="stack">
      <p className="muted">{facts.filter(Boolean).join(" · ")}</p>
      {run.Error && <Notice tone={run.Status === "failed" ? "error" : "info"}>{run.Error}</Notice>}
      {error && <Notice tone="error">{error}</Notice>}
      {value && value.Files.length > 0 && (
        <div className="card">
          <FileTable files={value.Files} />
          <Pager marks={marks} next={value.More ? value.Files.at(-1)?.Seq : undefined} onTurn={setMarks} />
        </div>
      )}
    </div>
  );
}
