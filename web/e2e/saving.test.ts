// What is saved is what runs, and nobody's work is lost.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
import { link } from "./feeds";
import { chain, listing } from "./samples";
import { button, expectCount, expectText, expectValue, field, look, node, save } from "./steps";

const ticking = `{ "Nodes": [{ "Id": "timer", "Type": "Timer", "Settings": { "Interval": "1h" } }], "Wires": [] }`;

const demo = await startDemo();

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
  await expectValue(field(page, "Name of the flow"), "second");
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
  await link(page, "Versions").waitFor(); // the list is gone, whose panels may have shown the same message
  await page.getByRole("main").getByText("Check that it is still running").waitFor();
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
  await expectValue(field(page, "New name"), "kept");
});

test("an edit outlives a restart of the server, with its passwords", async () => {
  const page = await demo.open("restarted", listing(1, { Dir: "/in" }));
  await node(page, "list").click();
  await field(page, "Note").fill("from before");
  await button(page, "Flow settings").click();
  await button(page, "Add a connection").click();
  await field(field(page, "Connection partner2"), "Password").fill("just typed");
  await demo.restart();
  await save(page);
  await expectCount(page.getByText(/Someone else/), 0);
  expect(demo.readFlow("restarted")).toMatch(/in the file[^]*from before/);
  expect(readFileSync(join(demo.dataDir, ".flowrun/service/secrets.json"), "utf8")).toContain("just typed");
});
