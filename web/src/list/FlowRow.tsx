import { Clock, Play, Square } from "lucide-react";
import { memo } from "react";
import { answer, api, ofFlow } from "../api/client";
import { useMay } from "../api/session";
import type { FlowStatus } from "../api/types";
import { linkTo } from "../route";
import { singleClick } from "../ui/clicks";
import { count, dateTime, plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { When } from "../ui/When";
import { FileMenu } from "./FileMenu";
import { OnSwitch } from "./FlowState";
import type { Standing } from "./standing";

export function RunButton({ status }: { status: FlowStatus }) {
  if (status.State === "running")
    return (
      <IconButton
        icon={Square}
        label="Stop"
        onClick={singleClick(() => answer(api.POST("/api/flows/{id}/stop", ofFlow(status.Id))))}
      />
    );
  return (
    <IconButton
      icon={Play}
      label="Run now"
      disabled={status.State === "invalid"}
      onClick={singleClick(() => answer(api.POST("/api/flows/{id}/run", ofFlow(status.Id))))}
    />
  );
}

function Progress({ status }: { status: FlowStatus }) {
  const sources = Object.values(status.Nodes).flatMap((node) => node.Progress ?? []);
  const sum = (part: "Done" | "Total") => sources.reduce((sum, source) => sum + source[part], 0);
  if (sum("Total") === 0) return null;
  return (
    <p className="row muted">
      <progress value={sum("Done")} max={sum("Total")} />
      {count(sum("Done"))}/{count(sum("Total"))} files
    </p>
  );
}

/** What is still expected of a flow that has no trouble. */
function outlookOf({ Deadline: deadline, Run, LastRun }: FlowStatus) {
  const waiting = (Run ?? LastRun)?.WaitingFiles?.length;
  return [
    deadline?.State === "waiting" &&
      `${deadline.Files} of ${plural(deadline.Expected, "file")} due by ${dateTime(deadline.Due)}`,
    deadline?.State === "met" && `Deadline met; the next is ${dateTime(deadline.Next)}`,
    deadline?.State === "late" && `Came after the deadline of ${dateTime(deadline.Due)}`,
    waiting && `${plural(Math.max(waiting, (Run ?? LastRun)?.Waiting ?? 0), "file")} waiting`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export const FlowRow = memo(function FlowRow({ status, tone, text, why }: { status: FlowStatus } & Standing) {
  const { Id: flow, LastRun: run, LastFile: lastFile, NextRun: nextRun } = status;
  const [mayOperate, isAdmin] = [useMay("operator"), useMay("admin")];
  const note = why ?? outlookOf(status);
  const history = linkTo({ page: "history", flow });
  return (
    <tr className={status.Instance === undefined ? undefined : "instance"}>
      <td>
        <OnSwitch status={status} />
      </td>
      <td className="fill">
        <a className="title wrapped" href={isAdmin ? linkTo({ page: "editor", flow }) : history}>
          {flow}
        </a>
        {note && (
          <p className="muted clipped" title={note}>
            {note}
          </p>
        )}
      </td>
      <td>
        <span className={`pill ${tone}`}>{text}</span>
        {status.State === "running" && <Progress status={status} />}
      </td>
      <td className="optional">
        {run ? (
          <>
            <When time={run.Start} /> · {plural(run.Files, "file")}
          </>
        ) : (
          <span className="muted">Never</span>
        )}
      </td>
      <td data-label="Last file">{lastFile ? <When time={lastFile} /> : <span className="muted">None yet</span>}</td>
      <td data-label="Next run">{nextRun ? <When time={nextRun} ahead /> : <span className="muted">None</span>}</td>
      <td className="actions">
        <div className="row">
          {mayOperate && <RunButton status={status} />}
          <a className="icon" href={history} aria-label={`History of ${flow}`} title="History">
            <Clock />
          </a>
          {isAdmin && status.Instance === undefined && <FileMenu file={status.File} status={status} />}
        </div>
      </td>
    </tr>
  );
});
