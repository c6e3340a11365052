// Edits do what they look like.

import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
import { link } from "./feeds";
import { chain, listing } from "./samples";
import { add, button, drawWire, expectCount, expectText, expectValue, field, look, node, save, wires } from "./steps";

const demo = await startDemo();

const wire = (page: Page, from: string, to: string, pin = "Output") => field(page, `Wire from ${from}.${pin} to ${to}`);

/** A point beside the middle of a wire, as a hand would hit it. */
async function nearWire(page: Page, from: string, to: string) {
  const box = await wire(page, from, to).evaluate((line) => line.getBoundingClientRect().toJSON() as DOMRect);
  return [box.x + box.width / 2, box.y + 8] as const;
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
  await expectValue(field(page, "Value of Dir"), "/in");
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
