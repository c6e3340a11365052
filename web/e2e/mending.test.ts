import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
import { add, button, expectCount, expectText, expectValue, field, look, node, save } from "./steps";
import { startValve } from "./valve";

const demo = await startDemo();

/** Opens a flow that collects from the folder of its name. */
function collecting(id: string, more: object = {}, behind?: { Type: string; Settings: object }) {
  const { Host: RemoteHost, Port, User: UserName, Password } = demo.site;
  const Settings = {
    RemoteHost,
    Port,
    UserName,
    Password,
    RemotePath: id,
    LocalFileGroup: `/${id}`,
    DeduplicateFiles: true,
  };
  const Nodes: { Id: string; Type: string; Settings?: object }[] = [
    { Id: "timer", Type: "Timer" },
    { Id: "collect", Type: "CollectFiles", Settings: { ...Settings, FileNamePattern: "*.csv", ...more } },
  ];
  if (behind) Nodes.push({ Id: "behind", ...behind });
  const Wires = Nodes.slice(1).map(({ Id }, index) => ({ From: Nodes[index]?.Id, To: Id }));
  return demo.open(id, JSON.stringify({ Nodes, Wires }));
}

const expectLastRun = (page: Page, text: RegExp) => expectText(field(page, "Results"), text);

async function confirming(page: Page, name: string) {
  page.once("dialog", (dialog) => void dialog.accept());
  await button(page, name).click();
}

test("a renamed source and a renamed file take nothing twice", async () => {
  demo.deliver("renamed/a.csv", "id\n1\n");
  const page = await collecting("renamed");
  await button(page, "Run now").click();
  await expectLastRun(page, /succeeded .* 1 file/);
  await node(page, "collect").click();
  await field(page, "Id").fill("fetch");
  await page.keyboard.press("Enter");
  await save(page);
  renameSync(demo.flowFile("renamed"), demo.flowFile("moved"));
  await page.getByText("renamed.json is no longer in the flow folder").waitFor();

  demo.deliver("renamed/b.csv", "id\n2\n");
  demo.deliver("renamed/c.csv", "id\n3\n");
  const moved = await demo.open("moved");
  await expectText(moved.locator(".header .pill"), "Ready");
  await button(moved, "Run now").click();
  await expectLastRun(moved, /succeeded .* 2 files/);
});

test("a run is stopped at once, or after the current file", async () => {
  // A file stays uncommitted until its notice is answered.
  const hook = createServer().listen(0, "127.0.0.1").unref();
  await once(hook, "listening");
  for (const name of ["a", "b"]) demo.deliver(`stopped/${name}.csv`, name);
  const Settings = { Url: `http://127.0.0.1:${(hook.address() as AddressInfo).port}/`, Message: "taken" };
  const page = await collecting("stopped", { RemotePostProc: "Delete" }, { Type: "Notify", Settings });
  const runAndStop = async () => {
    const noticed = once(hook, "request");
    await button(page, "Run now").click();
    const [, response] = (await noticed) as [unknown, ServerResponse];
    await button(page, "Stop").click();
    await expectText(page.locator(".header .pill"), "Stopping");
    return response;
  };
  const left = () => readdirSync(join(demo.site.ServerDir, "stopped")).sort();

  await runAndStop();
  await button(page, "Stop at once").click();
  await expectLastRun(page, /Last run stopped .* aborted/);
  await expectText(page.locator(".header .pill"), /^Ready$/);
  await expectCount(field(page, "Results").locator(".error"), 0);
  expect(left()).toEqual(["a.csv", "b.csv"]);

  (await runAndStop()).end();
  await expectLastRun(page, /stopped .* 1 file/);
  expect(left()).toEqual(["b.csv"]);
});

test("a source says that it waits for a fresh file", async () => {
  demo.deliver("fresh/readme.txt", "");
  writeFileSync(join(demo.site.ServerDir, "fresh", "a.csv"), "id\n1\n");
  const page = await collecting("fresh", { SettleSeconds: 280 });
  await button(page, "Run now").click();
  await expectText(node(page, "collect").locator("output"), "waiting to take a file");
  await look(page, "source-waiting");
  await button(page, "Stop").click();
  await expectLastRun(page, /stopped/);
  await expectText(node(page, "collect").locator("output"), "0/0 files");
});

test("a double click on Run now stops nothing", async () => {
  const valve = await startValve(demo.site.Host, demo.site.Port);
  valve.shutAfter(0);
  for (const name of ["a", "b"]) demo.deliver(`doubled/${name}.csv`, "id\n1\n");
  const page = await collecting("doubled", { Port: valve.port });
  await button(page, "Run now").click();
  await button(page, "Stop").hover();
  await page.mouse.down({ clickCount: 2 }); // the second half, which finds another button in the place
  await page.mouse.up({ clickCount: 2 });
  await node(page, "timer").click();
  await expectText(page.locator(".header .pill"), "Running");
  valve.open();
  await expectLastRun(page, /succeeded .* 2 files/);
});

test("a pending step is shown with its cause, and given up", async () => {
  demo.deliver("pending/a.csv", "id\n1\n");
  demo.deliver("pending/a.csv.processed", "in the way");
  const page = await collecting("pending", { RemotePostProc: "Rename", RenameIfExists: "Fail" });
  await button(page, "Run now").click();
  await page.getByRole("link", { name: "History", exact: true }).click();
  const steps = page.getByRole("region", { name: "Pending steps" });
  await expectText(steps, /a\.csv[^]*exists already[^]*RenameIfExists/);
  await confirming(page, "Give up");
  await expectCount(steps, 0);
  expect(readdirSync(join(demo.site.ServerDir, "pending")).sort()).toEqual(["a.csv", "a.csv.processed"]);
});

test("a changed host key is refused until it is trusted", async () => {
  const valve = await startValve(demo.site.Host, demo.site.Port);
  const other = await demo.startAnotherServer();
  demo.deliver("rekeyed/a.csv", "id\n1\n");
  const page = await collecting("rekeyed", { Port: valve.port, RemotePath: "/", StayConnectedSeconds: 0 });
  await button(page, "Run now").click();
  await expectLastRun(page, /succeeded/);
  valve.leadTo(other.Port);
  await button(page, "Run now").click();
  await expectLastRun(page, /failed/);
  await node(page, "collect").click();
  await field(page, "Password").fill(other.Password);
  await button(page, "Test connection").click();
  await expectText(field(page, "Connection test"), "no password was sent");
  await look(page, "host-key-changed");
  await confirming(page, "Trust the new key");
  await expectText(field(page, "Connection test"), /Connected to[^]*This is the key that the flow trusts/);
  await button(page, "Save and run").click();
  await expectLastRun(page, /succeeded/);
});

test("my side of a clash is kept on request, and passwords and long numbers stay", async () => {
  await (await collecting("contested")).close();
  const mine = demo.readFlow("contested").replace("{", '{"Params": {"Account": 9007199254740993, "Next": 1},');
  const page = await demo.open("contested", mine);
  await button(page, "Flow settings").click();
  await field(page, "Value of Next").fill("9007199254740995");
  await page.keyboard.press("Enter");
  demo.writeFlow("contested", mine.replace("*.csv", "*.txt").replace('"Next": 1', '"Next": 2'));
  await button(page, "Save").click();
  await page.getByRole("radio", { name: "Mine 9007199254740995" }).click();
  await button(page, "Merge and save").click();
  await button(page, "Saved").waitFor();
  await expectCount(page.getByRole("dialog"), 0);
  for (const part of ["9007199254740993", "9007199254740995", "*.txt", demo.site.Password])
    expect(demo.readFlow("contested")).toContain(part);
});

test("the data folder and a nested destination are browsed, tested and used", async () => {
  demo.deliver("nested/a.csv", "id\n1\n");
  demo.deliver("vault/readme.txt", "");
  const page = await collecting("nested");
  const dialog = page.getByRole("dialog");
  await node(page, "collect").click();
  await button(page.locator("[data-setting=LocalFileGroup]"), "Browse").click();
  await button(dialog, "inbound").click();
  await expectText(dialog.locator("code"), "/inbound");
  await button(page, "Use this folder").click();
  await add(page, "fileaction");
  await field(page, "Action").selectOption("Copy");
  const destination = page.locator("[data-setting=Destination]");
  await field(destination, "Remote host").fill(demo.site.Host);
  await field(destination, "Port").fill("70000");
  await expectText(destination.locator("[data-setting=Port] .notice"), "65535");
  await field(destination, "Port").fill(String(demo.site.Port));
  await field(destination, "User name").fill(demo.site.User);
  await field(destination, "Password").fill(demo.site.Password);
  await field(destination, "Remote path").fill("/%BASENAME%");
  await button(destination, "Browse").click();
  await button(dialog, "vault").click();
  await dialog.getByText("readme.txt").waitFor();
  await button(page, "Use this folder").click();
  await expectValue(field(destination, "Remote path"), "/vault/%BASENAME%");
  await button(destination, "Test connection").click();
  await expectText(field(destination, "Connection test"), /Connected to sftp:.*vault/);
  await button(page, "Pin this key").click();
  await button(page, "Save and run").click();
  await expectLastRun(page, /succeeded/);
  expect(readFileSync(join(demo.site.ServerDir, "vault", "a", "a.csv"), "utf8")).toBe("id\n1\n");
  expect(existsSync(join(demo.dataDir, "inbound", "a.csv"))).toBe(true);
  expect(demo.readFlow("nested")).toMatch(/"Destination"[^]*"HostKey": "SHA256:/);
});
