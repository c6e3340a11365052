import { expect, test } from "vitest";
import type { Alert, FlowStatus, Run } from "../api/types";
import { arrange } from "./arrange";
import { allConcerns, standingOf } from "./standing";

const now = Date.parse("2026-04-13T08:00:00Z");
const hoursAgo = (hours: number) => new Date(now - hours * 3_600_000).toISOString();

function flow(Id: string, more: Partial<FlowStatus> = {}): FlowStatus {
  const flags = { Paused: false, Stale: false, Stopping: false, Scheduled: true };
  const File = Id.replace(/@.*/, "");
  return {
    Id,
    File,
    Name: Id,
    Revision: "",
    State: "idle",
    Uploads: [],
    Problems: [],
    PendingSteps: 0,
    Nodes: {},
    ...flags,
    ...more,
  };
}

function run(Status: Run["Status"], hours: number, more: Partial<Run> = {}): Run {
  const counts = { Files: 0, FailedFiles: 0, Skipped: 0, Bytes: 0, Rows: 0, Warnings: 0 };
  return { ID: "1", Trigger: "timer", Start: hoursAgo(hours), End: hoursAgo(hours), Status, ...counts, ...more };
}

const alert = (Kind: Alert["Kind"], more: Partial<Alert> = {}): Alert => ({
  Id: Kind,
  Kind,
  Message: "why",
  Opened: hoursAgo(5),
  ...more,
});

const Problems = [{ Message: "it is wrong", Warning: false }];
const quiet = run("succeeded", 0);

test.each<[string, Partial<FlowStatus>, Alert[]]>([
  ["success Scheduled", { LastRun: quiet }, [alert("run-failed", { Flow: "another" })]],
  ["warning Failed earlier", { LastRun: quiet, LastFailure: run("failed", 5), LastFile: hoursAgo(9) }, []],
  ["success Scheduled", { LastRun: quiet, LastFailure: run("failed", 5), LastFile: hoursAgo(1) }, []],
  ["success Scheduled", { LastRun: quiet, LastFailure: run("failed", 25) }, []],
  ["error A file failed", { LastRun: quiet }, [alert("file-failed", { Flow: "orders" })]],
  ["error Stuck on a file", { LastRun: run("failed", 0, { FailedFiles: 1, Repeats: 3 }) }, []],
  ["success Scheduled", { LastRun: run("stopped", 0, { Error: "aborted" }) }, []],
  ["warning Paused, with errors", { State: "invalid", Paused: true, Problems }, []],
  ["error Cannot start", { State: "invalid", Problems }, []],
  ["warning Older version in use", { Stale: true, Problems }, []],
  ["warning Steps pending", { PendingSteps: 1 }, []],
])("%#: a flow stands as %s", (expected, status, alerts) => {
  const { tone, text } = standingOf(flow("orders", status), alerts, now);
  expect(`${tone} ${text}`).toBe(expected);
});

test("each trouble is listed once, the worst first and the acknowledged last", () => {
  const flows = [flow("a", { LastRun: run("failed", 0) }), flow("b", { PendingSteps: 2 }), flow("c")];
  const alerts = [
    alert("run-failed", { Flow: "a", Acknowledged: hoursAgo(1) }),
    alert("file-failed", { Flow: "c", Recovered: hoursAgo(1) }),
    alert("disk-full"),
  ];
  expect(allConcerns(flows, alerts).map(({ kind }) => kind)).toEqual(["disk-full", "step-pending", "run-failed"]);
});

test("instances stay together, at the place of their worst", () => {
  const flows = [
    flow("a"),
    flow("shops@1"),
    flow("b", { PendingSteps: 1 }),
    flow("shops@2", { LastRun: run("failed", 0) }),
  ];
  const listed = flows.map((status) => ({ status, standing: standingOf(status, [], now) }));
  const ids = arrange(listed, "status").map(([, members]) => members.map(({ status }) => status.Id).join());
  expect(ids).toEqual(["shops@2,shops@1", "b", "a"]);
});

test("an error in a flow names its node and its setting", () => {
  const Problems = [{ Node: "collect", Setting: "RemoteHost", Message: "it is required", Warning: false }];
  expect(standingOf(flow("orders", { Problems }), [], now).why).toBe("collect · RemoteHost: it is required");
});
