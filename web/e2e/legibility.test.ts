import { expect, test } from "vitest";
import { startDemo } from "./demo";
import { findIllegibleText } from "./legibility";
import { expectText } from "./steps";

const demo = await startDemo();
const page = await demo.newPage();

const words = "Started by the timer";
const oneLine = "overflow: hidden; white-space: nowrap";

test.each([
  ["width: 9px; overflow-wrap: anywhere", /squeezed into \d+ lines/],
  [`width: 20px; ${oneLine}; text-overflow: ellipsis`, /squeezed to an ellipsis/],
  [`width: 90px; ${oneLine}`, /clipped by p/],
  ["height: 8px; overflow: hidden", /clipped by p/],
  ["margin-left: 99vw; white-space: nowrap", /outside the window/],
  ["height: 0; margin: 0", /overlaps/],
  [`width: 90px; ${oneLine}; text-overflow: ellipsis`, /^$/],
  ["height: 8px; overflow: auto", /^$/],
  ["position: absolute; margin: 0; background: white", /^$/],
])("the check of legibility judges %s", async (style, verdict) => {
  await page.setContent(`<p style="${style}">${words}</p><div>${words}</div>`);
  expect((await page.evaluate(findIllegibleText)).join()).toMatch(verdict);
});

test("an opened run has the width of its table", async () => {
  await page.goto(`${demo.site.Link}#/flows/partner-orders/history`);
  const runs = page.getByRole("table", { name: "Runs" });
  await runs.getByRole("button", { expanded: false }).last().click();
  await expectText(runs, /Started by[^]*\.csv/);
  expect((await runs.getByRole("table", { name: "Files" }).boundingBox())?.width).toBeGreaterThan(1000);
});
