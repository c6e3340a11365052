// Edits do what they look like, and nobody's work is lost.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
import { link } from "./feeds";
import { add, button, drawWire, expectCount, expectText, field, look, node, save, wires } from "./steps";

const chain = `{
  "Nodes": [
    { "Id": "upload", "Type": "Upload" },
    { "Id": "read", "Type": "ReadFile" },
    { "Id": "csv", "Type": "CsvDecoder" },
    // Accounting reads this.
    { "Id": "write", "Type": "WriteRecords", "Settings": { "Path": "/out/%BASENAME%.jsonl" } }
  ],
  "Wires": [{ "From": "upload", "To": "read" }, { "From": "read", "To": "csv" }, { "From": "csv", "To": "write" }]
}
`;
const ticking = `{ "Nodes": [{ "Id": "timer", "Type": "Timer", "Settings": { "Interval": "1h" } }], "Wires": [] }`;

const demo = await startDemo();

const wire = (page: Page, from: string, to: string, pin = "Output") => field(page, `Wire from ${from}.${pin} to ${to}`);

/** A flow that lists a partner's folder, by way of a connection and a parameter. */
const listing = (Port: number, Params: object) =>
  JSON.stringify({
    Params,
    Connections: { partner: { RemoteHost: "127.0.0.1", Port, UserName: "orders", Password: "in the file" } },
    Nodes: [{ Id: "list", Type: "ListFiles", Settings: { Connection: "partner", RemotePath: "=Params.Dir" } }],
  });

/** A point beside the middle of a wire, as a hand would hit it. */
async function nearWire(page: Page, from: string, to: string) {
  const box = await wire(page, from, to).evaluate((line) => line.getBoundingClientRect().toJSON() as DOMRect);
  return [box.x + box.width / 2, box.y + 8] as const;
}

async function choose(page: Page, flow: string, action: string) {
  await button(page, `More for ${flow}`).click();
  await look(page, `menu-${flow}`);
  await button(page, action).click();
}

async function runsOf(page: Page, flow: string) {
  const read = async (id: string) =>
    (await fetch(`/api/flows/${id}/runs`)).json() as Promise<{ Runs: { Status: string }[] }>;
  return (await page.evaluate(read, flow)).Runs.map((run) => run.Status);
}

test("nodes go into wires and out of them, and doubled rows get a warning", async () => {
  const page = await demo.open("splice", chain);
  await node(page, "csv").click();
  await add(page, "filter");
  await expectCount(wire(page, "filter", "write"), 1);
  await field(page, "Condition").fill("true");
  await button(page, "Show the whole flow").click();
  await drawWire(page, "csv", "Output", "write");
  await expectCount(wire(page, "csv", "write"), 1);
  await button(page, "1 warning").click();
  await expectText(page.locator(".problems"), "the rows of csv.Output can reach it twice");
  await look(page, "doubled-rows");
  await page.mouse.dblclick(...(await nearWire(page, "csv", "write"))); // it is not hidden behind the filter
  await look(page, "selected-wire");
  await button(page.locator(".canvas"), "Remove the wire").click();
  await expectCount(wire(page, "csv", "write"), 0);

  await node(page, "filter").click();
  await page.keyboard.press("Delete");
  await expectCount(wire(page, "csv", "write"), 1);
  await button(page.getByLabel("Palette"), "Sort").hover();
  await page.mouse.down();
  await page.mouse.move(...(await nearWire(page, "csv", "write")), { steps: 3 });
  await page.mouse.up();
  await expectCount(wire(page, "sort", "write"), 1);

  await page.keyboard.press("Control+z");
  await node(page, "csv").click();
  await page.getByLabel("Settings of csv").waitFor();
  await page.keyboard.press("Escape");
  await add(page, "distinct");
  await node(page, "distinct").hover();
  await page.mouse.down();
  await page.mouse.move(...(await nearWire(page, "csv", "write")), { steps: 3 });
  await page.mouse.up();
  await expectCount(wire(page, "distinct", "write"), 1);
  await expectCount(wires(page), 4);
});

test("writers behind a Route get a route each, and a route without one gets a warning", async () => {
  const route = '"Route", "Settings": { "Routes": { "big": "Row.n == \'9\'", "small": "true" } }';
  const page = await demo.open("routes", chain.replace(/"WriteRecords".*?}/, route).replaceAll('"write"', '"route"'));
  const addWriter = async (Path: string) => {
    await button(page, "Show the whole flow").click();
    await node(page, "route").click();
    await add(page, "writerecords");
    await field(page, "Path").fill(Path);
  };
  await addWriter("/big/%BASENAME%.csv");
  await button(page, "1 warning").click();
  await expectText(page.locator(".problems"), "its outlet small, so those rows are dropped");
  await addWriter("/small/%BASENAME%.csv");
  await expectCount(wire(page, "route", "write", "big"), 1);
  await expectCount(wire(page, "route", "write2", "small"), 1);
});

test("a pasted node keeps its partner and its parameter", async () => {
  const page = await demo.open("acme", listing(1, { Dir: "/acme" }));
  demo.writeFlow("globex", listing(2, {}));
  await node(page, "list").click();
  await page.keyboard.press("Control+c");
  await link(page, "flowrun").click();
  await link(page, "globex").click();
  await node(page, "list").click();
  await page.keyboard.press("Control+v");
  await save(page);
  const saved = JSON.parse(demo.readFlow("globex")) as object;
  expect(saved).toMatchObject({ Params: { Dir: "/acme" } });
  expect(saved).toMatchObject({
    Connections: { partner: { Port: 2 }, partner2: { Port: 1 } },
    Nodes: [{ Settings: { Connection: "partner" } }, { Settings: { Connection: "partner2" } }],
  });
});

test("every use follows a renamed connection or parameter, whose value no change of type wipes", async () => {
  const page = await demo.open("names", listing(1, { Dir: "/in" }));
  await button(page, "Flow settings").click();
  await button(page, "Dir is a number or other JSON").click({ force: true });
  expect(await field(page, "Value of Dir").inputValue()).toBe("/in");
  await field(page, "Parameter 1").fill("Folder");
  await field(page, "Connection name").fill("acme");
  await page.keyboard.press("Enter");
  await save(page);
  expect(demo.readFlow("names")).toMatch(/"Connection": ?"acme"/);
  expect(demo.readFlow("names")).toContain("=Params.Folder");
});

test("Backspace in a form leaves the node, and undo brings its comment back", async () => {
  const page = await demo.open("comments", chain);
  await node(page, "csv").click();
  await add(page, "route");
  for (const name of ["Add to Routes", "Remove"]) {
    await button(page, name).click();
    await page.keyboard.press("Backspace");
  }
  await expectCount(node(page, "route"), 1);
  await node(page, "write").click();
  await page.keyboard.press("Backspace");
  await save(page);
  expect(demo.readFlow("comments")).not.toContain("Accounting");
  await button(page, "Undo").click();
  await save(page);
  expect(demo.readFlow("comments")).toMatch(/Accounting reads this.\s+{ "Id": "write"/);
});

test("what runs is what the canvas shows, and it runs once", async () => {
  const page = await demo.open("tick", ticking);
  await node(page, "timer").click();
  await field(page, "Interval").fill("2h");
  await expect.poll(() => runsOf(page, "tick")).toEqual(["succeeded"]);
  await button(page, "Save and run").click();
  await expect.poll(() => runsOf(page, "tick")).toEqual(["succeeded", "succeeded"]);
  await button(page, "Run now").dblclick({ delay: 150 });
  await expect.poll(() => runsOf(page, "tick")).toEqual(["succeeded", "succeeded", "succeeded"]);
  await expectCount(page.locator(".toast"), 0);

  await field(page, "tick is switched on").click();
  await page.getByText("Paused").waitFor();
  await field(page, "Interval").fill("3h");
  await field(page, "tick is switched on").click();
  await page.getByRole("switch", { name: "tick is switched on", checked: true }).waitFor();
  expect(demo.readFlow("tick")).toContain("3h");
});

test("changes to one flow are merged, and a clash shows both sides", async () => {
  const page = await demo.open("shared", chain);
  await node(page, "write").click();
  await field(page, "Path").fill("/mine/%BASENAME%.csv");
  await field(page, "Note").fill("my note");
  const theirs = chain.replace('"ReadFile"', '"ReadFile", "Note": "their note"');
  demo.writeFlow("shared", theirs);
  await expectText(node(page, "read"), "their note");
  demo.writeFlow("shared", theirs.replace("/out/", "/theirs/"));
  await button(page, "Show the difference").click();
  const clash = page.getByRole("radiogroup", { name: "write · Path" });
  await expectText(clash, /Mine\s+\/mine\/[^]*Theirs\s+\/theirs\//);
  await clash.getByText("Theirs", { exact: true }).click();
  await look(page, "clash");
  await button(page, "Merge and save").click();
  await button(page, "Saved").waitFor();
  for (const part of ["their note", "my note", "/theirs/"]) expect(demo.readFlow("shared")).toContain(part);

  rmSync(demo.flowFile("shared"));
  await button(page, "Save it again").waitFor();
  await look(page, "file-gone");
  await button(page, "Save it again").click();
  await page.getByText("Paused", { exact: true }).waitFor();
  expect(demo.readFlow("shared")).toMatch(/Accounting[^]*my note/);
});

test("undo after a save leaves a change that was made on disk", async () => {
  const page = await demo.open("undone", chain);
  await node(page, "csv").click();
  await field(page, "Note").fill("my note");
  await save(page);
  demo.writeFlow("undone", demo.readFlow("undone").replace('"ReadFile"', '"ReadFile", "Note": "their note"'));
  await expectText(node(page, "read"), "their note");
  await button(page, "Undo").click();
  await save(page);
  expect(demo.readFlow("undone")).toContain("their note");
  expect(demo.readFlow("undone")).not.toContain("my note");
});

test("a flow is copied from the list, and the copy gets a Name of its own", async () => {
  const page = await demo.open("original", chain.replace("{", '{ "Name": "original",'));
  await link(page, "flowrun").click();
  await choose(page, "original", "Copy…");
  await button(page, "Copy").click();
  await page.waitForURL(/original-copy/);
  await expectText(page.locator(".header .pill"), /^Paused$/);
  expect(demo.readFlow("original-copy")).toContain('"Name": "original-copy"');
  expect(demo.readFlow("original-copy")).toContain("Accounting reads this.");
});

test("a flow is saved as another, renamed and deleted", async () => {
  demo.writeFlow(
    "caller",
    ticking.replace("}],", '}, { "Id": "run", "Type": "RunFlow", "Settings": { "Flow": "second.json" } }],'),
  );
  const page = await demo.open("first", ticking);
  await node(page, "timer").click();
  await field(page, "Note").fill("only in the copy");
  await choose(page, "first", "Save as…");
  await field(page, "New name").fill("second");
  await look(page, "save-as");
  await button(page, "Save as").click();
  await page.waitForURL(/second/);
  expect(demo.readFlow("second")).toMatch(/"Name": "second"[^]*only in the copy/);
  expect(demo.readFlow("first")).toBe(ticking);

  await choose(page, "second", "Rename…");
  await field(page, "New name").fill("first");
  await button(page, "Rename").click();
  await expectText(page.getByRole("dialog"), 'there is a flow "first" already');
  await look(page, "rename");
  await field(page, "New name").fill("third");
  await page.keyboard.press("Enter");
  await page.waitForURL(/third/);
  await button(page, "Flow settings").click();
  expect(await field(page, "Name of the flow").inputValue()).toBe("second");
  await look(page, "flow-name");

  await link(page, "flowrun").click();
  await choose(page, "third", "Delete…");
  await expectText(page.getByRole("dialog"), "The flow caller runs it");
  await look(page, "delete");
  await button(page.getByRole("dialog"), "Delete").click();
  await expectCount(page.getByRole("link", { name: "third", exact: true }), 0);
  expect(existsSync(demo.flowFile("third"))).toBe(false);
});

test("a page that was opened while the server was away loads later, and a dialog gives way to the sign-in", async () => {
  const page = await demo.open("away", chain);
  await link(page, "flowrun").click();
  await page.route("**/api/**", (route) => route.abort());
  await page.getByRole("link", { name: "away", exact: true }).click();
  await page.getByText("Check that it is still running").waitFor();
  await page.unroute("**/api/**");
  // Ending the session also ends the stream of events, as a restart does.
  const signOut = () => page.evaluate(async () => (await fetch("/api/session", { method: "DELETE" })).status);
  const signIn = async () => {
    await field(page, "Token").fill(demo.site.Link);
    await button(page, "Sign in").click();
  };
  await signOut();
  await signIn();

  await choose(page, "away", "Save as…");
  await field(page, "New name").fill("kept");
  await signOut();
  await signIn();
  await field(page, "New name").click();
  expect(await field(page, "New name").inputValue()).toBe("kept");
});

test("an edit outlives a restart of the server, with its passwords", async () => {
  const page = await demo.open("restarted", listing(1, { Dir: "/in" }));
  await node(page, "list").click();
  await field(page, "Note").fill("from before");
  await button(page, "Flow settings").click();
  await button(page, "Add a connection").click();
  await field(field(page, "Connection partner2"), "Password").fill("just typed");
  await demo.restart();
  await field(page, "Token").fill(demo.site.Link);
  await button(page, "Sign in").click();
  await save(page);
  await expectCount(page.getByText(/Someone else/), 0);
  expect(demo.readFlow("restarted")).toMatch(/in the file[^]*from before/);
  expect(readFileSync(join(demo.dataDir, ".flowrun/service/secrets.json"), "utf8")).toContain("just typed");
});
