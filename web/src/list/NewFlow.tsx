import { useState, type SyntheticEvent } from "react";
import { answer, api, messageOf } from "../api/client";
import type { FlowDocument } from "../api/types";
import { linkTo } from "../route";
import { freeFlowName } from "../store/files";
import { Dialog } from "../ui/Dialog";
import { Notice } from "../ui/Notice";

const starters: { title: string; about: string; flow: FlowDocument }[] = [
  { title: "Empty canvas", about: "Draw it from the palette.", flow: { Nodes: [], Wires: [] } },
  {
    title: "A partner's feed",
    about: "Collect new files from a server, and write their rows.",
    flow: {
      Nodes: [
        { Id: "timer", Type: "Timer", Settings: { Interval: "5m" } },
        { Id: "collect", Type: "CollectFiles", Settings: { LocalFileGroup: "/inbound" } },
        { Id: "read", Type: "ReadFile" },
        { Id: "decode", Type: "AutoDecoder" },
        { Id: "write", Type: "WriteRecords", Settings: { Path: "/out/%BASENAME%.jsonl" } },
      ],
      Wires: [
        { From: "timer", To: "collect" },
        { From: "collect", To: "read" },
        { From: "read", To: "decode" },
        { From: "decode", To: "write" },
      ],
    },
  },
];

export function NewFlow({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [starter, setStarter] = useState(starters[0]);
  const [error, setError] = useState<string>();
  const create = (event: SyntheticEvent) => {
    event.preventDefault();
    if (!starter) return;
    const Id = name.trim().replace(/\.json$/, "");
    answer(api.POST("/api/flows", { body: { Id, Flow: { Name: freeFlowName(Id), ...starter.flow } } })).then(
      (file) => location.assign(linkTo({ page: "editor", flow: file.Id })),
      (refusal: unknown) => setError(messageOf(refusal)),
    );
  };
  const submit = (
    <button className="primary" form="new-flow">
      Create
    </button>
  );
  return (
    <Dialog title="New flow" onClose={onClose} actions={submit}>
      <form id="new-flow" className="stack" onSubmit={create}>
        <label className="field">
          <span className="label">Name</span>
          <input required placeholder="acme-invoices" value={name} onChange={(event) => setName(event.target.value)} />
        </label>
        {starters.map((option) => (
          <label key={option.title} className="option">
            <input type="radio" name="starter" checked={option === starter} onChange={() => setStarter(option)} />
            <strong>{option.title}</strong>
            <span className="muted">{option.about}</span>
          </label>
        ))}
        <p className="muted">A new flow stays paused until you switch it on.</p>
        {error && <Notice tone="error">{error}</Notice>}
      </form>
    </Dialog>
  );
}
