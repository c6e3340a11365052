// Edits do what they look like, and nobody's work is lost.

import { existsSync, rmSync } from "node:fs";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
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

const wire = (page: Page, from: string, to: string) => field(page, `Wire from ${from}.Output to ${to}`);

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

  await page.getByRole("link", { name: "flowrun" }).click();
  await choose(page, "third", "Delete…");
  await expectText(page.getByRole("dialog"), "The flow caller runs it");
  await look(page, "delete");
  await button(page.getByRole("dialog"), "Delete").click();
  await expectCount(page.getByRole("link", { name: "third", exact: true }), 0);
  expect(existsSync(demo.flowFile("third"))).toBe(false);
});

test("a page that was opened while the server was away loads later, and a dialog gives way to the sign-in", async () => {
  const page = await demo.open("away", chain);
  await page.getByRole("link", { name: "flowrun" }).click();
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
