import { Clock, Play, Square } from "lucide-react";
import { memo } from "react";
import { answer, api, ofFlow } from "../api/client";
import type { FlowStatus } from "../api/types";
import { linkTo } from "../route";
import { singleClick } from "../ui/clicks";
import { ago, dateTime, plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { FileMenu } from "./FileMenu";
import { OnSwitch, PendingPill, StatePill } from "./FlowState";

export const FlowRow = memo(function FlowRow({ status, now }: { status: FlowStatus; now: number }) {
  const { Id: flow, LastRun: run, LastFile: lastFile } = status;
  const problem = status.Problems.find(({ Warning }) => !Warning);
  const place = problem?.Node ?? (problem?.Line && `Line ${problem.Line}`);
  const trouble = problem ? [place, problem.Message].filter(Boolean).join(": ") : run?.Error;
  const history = linkTo({ page: "history", flow });
  return (
    <tr>
      <td>
        <OnSwitch status={status} />
      </td>
      <td className="fill">
        <a className="title" href={linkTo({ page: "editor", flow })}>
          {flow}
        </a>
        <PendingPill status={status} />
        {trouble && (
          <p className="muted clipped" title={trouble}>
            {trouble}
          </p>
        )}
      </td>
      <td>
        <StatePill status={status} />
      </td>
      <td title={run && dateTime(run.Start)}>
        {run ? `${ago(run.Start, now)} · ${plural(run.Files, "file")}` : <span className="muted">Never</span>}
      </td>
      <td title={lastFile && dateTime(lastFile)}>
        {lastFile ? ago(lastFile, now) : <span className="muted">None yet</span>}
      </td>
      <td>
        <div className="row">
          {status.State === "running" ? (
            <IconButton
              icon={Square}
              label="Stop"
              onClick={singleClick(() => answer(api.POST("/api/flows/{id}/stop", ofFlow(flow))))}
            />
          ) : (
            <IconButton
              icon={Play}
              label="Run now"
              disabled={status.State === "invalid"}
              onClick={singleClick(() => answer(api.POST("/api/flows/{id}/run", ofFlow(flow))))}
            />
          )}
          <a className="icon" href={history} aria-label={`History of ${flow}`} title="History">
            <Clock />
          </a>
          <FileMenu file={status.File} status={status} />
        </div>
      </td>
    </tr>
  );
});
