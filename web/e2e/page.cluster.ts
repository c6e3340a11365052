// The page against a real cluster. TestCluster in test/interop starts that, and then this test.

import { expect, onTestFinished, test } from "vitest";
import type { FlowFile } from "../src/api/types";
import { startBrowser } from "./browser";
import { link, rowOf } from "./feeds";
import { button, expectText, field, node } from "./steps";

const { FLOWRUN_LINK: address, SFTP_PASSWORD: password } = process.env;
if (!address || !password) throw new Error("This test needs a cluster; run scripts/interop cluster.");

test("a feed is run, looked into and edited, while a worker does its runs", { timeout: 600_000 }, async () => {
  const { browser, faults, newPage } = await startBrowser(address);
  onTestFinished(() => browser.close());
  const page = await newPage();
  page.setDefaultTimeout(90_000);
  await page.goto(address);
  await expectText(rowOf(page, "orders"), /Scheduled[^]*in \d+ \w+/);
  await button(rowOf(page, "orders"), "Run now").click();
  await expectText(rowOf(page, "orders"), /Scheduled[^]*1 file/);

  await link(page, "History of orders").click();
  await page.getByRole("table", { name: "Runs" }).getByRole("button").click();
  await button(page, "orders-00000.csv").click();
  await expectText(field(page, "What happened to this file"), /sftp:[^]*5 rows[^]*\/out\/orders-00000\.jsonl/);
  await button(field(page, "Outputs"), "View").click();
  await expectText(page.getByRole("dialog").locator("pre"), '{"id":"row-orders-00000-4"}');
  await page.keyboard.press("Escape");

  // Only the saved version takes the file again, and only with the password that the save has stored.
  await link(page, "Editor").click();
  await node(page, "CollectFiles").click();
  await button(page, "Type a new one").click();
  await field(page, "Password").fill(password);
  await page.getByRole("button", { name: /^Memory/ }).click();
  await field(page, "Deduplicate files").selectOption("false");
  // On screen, two runs that end in the same second read the same.
  const idOfLastRun = () =>
    page.evaluate(async () => {
      const { Status } = (await (await fetch("api/flows/orders")).json()) as FlowFile;
      return Status.LastRun?.Status === "succeeded" && Status.State !== "running" ? Status.LastRun.ID : "";
    });
  const saveAndRun = async () => {
    await expect.poll(idOfLastRun).not.toBe("");
    const before = await idOfLastRun();
    await button(page, "Save and run").click();
    await expect.poll(idOfLastRun).not.toBeOneOf(["", before]);
    await expectText(field(page, "Results"), /succeeded .* 1 file, 5 rows/);
    await button(page, "Run now").click({ trial: true });
  };
  await saveAndRun();

  // A new timer runs on start, and that is the one run of this click.
  await button(page, "Show the whole flow").click();
  await node(page, "timer").click();
  await field(page, "Id").fill("rare");
  await page.keyboard.press("Enter");
  await field(page, "Cron").fill("");
  await field(page, "Interval").fill("87600h");
  await saveAndRun();
  expect([...faults, ...(await page.locator(".toast").allInnerTexts())]).toEqual([]);
});
