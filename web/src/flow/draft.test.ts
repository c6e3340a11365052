import { expect, test } from "vitest";
import { readDraft, writeDraft, writeLogic } from "./draft";
import { renameNode } from "./edits";

const flow = {
  Name: "orders",
  Connections: { partner: { remotehost: "sftp.example.com" } },
  Nodes: [
    { Id: "collect", Type: "CollectFiles", Settings: { connection: "PARTNER", RemotePostProc: 3 } },
    { Id: "zip", Type: "Zip", Settings: { batchscope: "Collect" } },
  ],
  Wires: [
    { From: "COLLECT.output", To: "zip.Input" },
    { From: "zip", To: "missing" },
  ],
};

test("a flow is written back as it was read, even a wire that leads nowhere", () => {
  expect(JSON.stringify(writeLogic(readDraft(flow)))).toBe(JSON.stringify(flow));
});

test("wires and BatchScope follow a renamed node, and the server is told its old id", () => {
  const saved = readDraft(flow);
  const written = writeDraft(
    saved.nodes.slice(0, 1).reduce((draft, node) => renameNode(draft, node, "fetch"), saved),
    saved,
  );
  expect(written.Nodes).toMatchObject([{ Id: "fetch", Was: "collect" }, { Settings: { batchscope: "fetch" } }]);
  expect(written.Wires[0]).toEqual({ From: "fetch", To: "zip.Input" });
});
