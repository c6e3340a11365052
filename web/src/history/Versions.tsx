import { useCallback, useState } from "react";
import { answer, api, ofFlow } from "../api/client";
import { useStatus } from "../api/live";
import { useMay } from "../api/session";
import type { FlowVersion } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { useUnsaved } from "../route";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { Form } from "../ui/Form";
import { dateTime } from "../ui/format";
import { Notice } from "../ui/Notice";
import { toast } from "../ui/toast";

const tones: Record<string, string> = { "+": "success", "-": "error", "@": "neutral" };

function Difference({ flow, from, to }: { flow: string; from: number; to: number }) {
  const load = useCallback(
    () =>
      answer(
        api.GET("/api/flows/{id}/versions/{version}/diff", {
          params: { path: { id: flow, version: to }, query: { from } },
        }),
      ),
    [flow, from, to],
  );
  const { value, error } = useLoaded(load);
  if (!value) return error && <Notice tone="error">{error}</Notice>;
  if (value.Diff === "") return <Notice tone="info">Nothing differs, but perhaps comments and spelling.</Notice>;
  const lines = value.Diff.trimEnd().split("\n").slice(2); // the first two only name the versions
  return (
    <pre className="content diff">
      {lines.map((line, index) => (
        <div key={index} className={tones[line.charAt(0)]}>
          {line.startsWith("@") ? "⋯" : line}
        </div>
      ))}
    </pre>
  );
}

interface RestoreProps {
  flow: string;
  version: number;
  /** The version that the file has now, or 0 if it is deleted. */
  current: number;
  onClose: () => void;
}

function Restore({ flow, version, onClose, ...shown }: RestoreProps) {
  // If someone saves meanwhile, the server refuses, since the difference on screen is no longer the whole truth.
  const [{ revision, current }] = useState({ revision: useStatus(flow)?.Revision, current: shown.current });
  const unsaved = useUnsaved();
  const restore = async () => {
    await answer(
      api.POST("/api/flows/{id}/versions/{version}/restore", {
        params: { path: { id: flow, version }, query: { revision } },
      }),
    );
    toast("success", `The flow is again as in version ${version}.`);
    onClose();
  };
  return (
    <Dialog wide title={`Go back to version ${version}`} onClose={onClose}>
      <Form submit="Go back" onSubmit={restore}>
        <p className="muted">
          This is saved as a new version. Files that were taken and outputs that were written stay as they are.
        </p>
        {unsaved && <Notice tone="warning">Your unsaved changes in the editor are not part of it.</Notice>}
        <Difference flow={flow} from={current} to={version} />
      </Form>
    </Dialog>
  );
}

/** Every saved version of a flow's file, also of one that is deleted. */
export function Versions({ flow }: { flow: string }) {
  const revision = useStatus(flow)?.Revision;
  const load = useCallback(() => answer(api.GET("/api/flows/{id}/versions", ofFlow(flow))), [flow]);
  const { value: versions = [], error } = useLoaded(load, revision);
  const isAdmin = useMay("admin");
  const [open, setOpen] = useState<["changes" | "restore", number]>();
  const close = () => setOpen(undefined);
  const current = revision === undefined ? 0 : (versions[0]?.Number ?? 0);
  const row = ({ Number: number, Time, Who }: FlowVersion) => (
    <li key={number}>
      <div className="row">
        <strong>Version {number}</strong>
        {number === current && <span className="pill success">Current</span>}
      </div>
      <p className="muted wrapped">
        {dateTime(Time)} · {Who}
      </p>
      {isAdmin && (
        <div className="row actions">
          {number !== current && <button onClick={() => setOpen(["restore", number])}>Go back to it</button>}
          <button onClick={() => setOpen(["changes", number])}>Changes</button>
        </div>
      )}
    </li>
  );
  return (
    <main className="page">
      <h1>Versions</h1>
      <Card title="Every save" about="From this page, from a command or on disk." error={error}>
        <ul className="items">{versions.map(row)}</ul>
      </Card>
      {open?.[0] === "restore" && <Restore flow={flow} version={open[1]} current={current} onClose={close} />}
      {open?.[0] === "changes" && (
        <Dialog wide title={`What version ${open[1]} changed`} onClose={close}>
          <Difference flow={flow} from={open[1] - 1} to={open[1]} />
        </Dialog>
      )}
    </main>
  );
}
