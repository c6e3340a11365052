import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
import { addFeed, badTable, region, run, visit } from "./feeds";
import { button, expectCount, expectText, expectValue, field, look } from "./steps";

const demo = await startDemo();

const panel = (page: Page) => field(page, "What happened to this file");

async function openFile(name: string) {
  const page = await visit(demo, "#/history");
  await field(page, "Find a file by name").fill(name);
  await page.getByText(`Files with “${name}”`).waitFor();
  await button(page, name).last().click();
  return page;
}

test("a file's original, output and rejected rows are viewed and downloaded, also after a reload", async () => {
  const content = "id,item\n1,<b>Dübel</b>\n2,too,many\n";
  demo.deliver("parts/parts #1.csv", content);
  await addFeed(demo, "parts", { collect: { RemotePostProc: "Rename" }, decode: {} });
  await run(demo, "parts");
  const page = await openFile("parts #1.csv");
  await page.reload();
  await expectValue(field(page, "Find a file by name"), "parts #1.csv");
  await expectText(panel(page), "It was moved to parts #1.csv.processed at the source. Its original is kept.");
  await expectCount(button(page, "Collect again"), 0);
  await look(page, "file");
  const shown = { Outputs: '"item":"<b>Dübel</b>"', "1 row rejected": "too", "Where it is now": content };
  for (const [step, text] of Object.entries(shown)) {
    await button(field(page, step), "View").click();
    await expectText(page.getByRole("dialog").locator("pre"), text);
    await look(page, "file-content");
    await page.keyboard.press("Escape");
  }
  const downloading = page.waitForEvent("download");
  await field(page, "Where it is now").getByRole("link", { name: "Download" }).click();
  const download = await downloading;
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual([
    "parts #1.csv",
    content,
  ]);
  await page.goBack();
  await expectCount(panel(page), 0);
});

test("a file that was deleted at its source is replayed", async () => {
  demo.deliver("deleted/once.csv", "id\n1\n");
  await addFeed(demo, "deleted", { collect: { RemotePostProc: "Delete" } });
  await run(demo, "deleted");
  const page = await openFile("once.csv");
  await expectText(panel(page), "It was deleted at the source.");
  await button(page, "Replay").click();
  await expectText(page.getByRole("dialog"), /it gave 1 row, to \/out\/deleted\/once\.jsonl[^]*write /);
  await look(page, "replay-plan");
  expect(readdirSync(join(demo.dataDir, "out/deleted"))).toHaveLength(1);
  await button(page, "Replay now").click();
  await expectText(page.getByRole("dialog"), /once\.csv gave 1 row/);
  await look(page, "replay-done");
  expect(readdirSync(join(demo.dataDir, "out/deleted"))).toHaveLength(2);
  await page.keyboard.press("Escape");
  await expectText(panel(page), /other runs[^]*Replayed/i);
  const log = await visit(demo, "#/audit");
  await expectText(log.getByRole("main"), /replay\s*deleted\s+Run: \S+ · File number: \d+ · sftp:\S+\/once\.csv/);
});

test("a bad file stays open while it fails again, and is set aside", async () => {
  demo.deliver("blocked/1-bad.csv", badTable);
  demo.deliver("blocked/2-good.csv", "id\n1\n");
  await addFeed(demo, "blocked");
  await run(demo, "blocked");
  const page = await openFile("1-bad.csv");
  await expectText(panel(page), "Rolled back");
  await run(demo, "blocked");
  await expectText(panel(page), "Failed 2 times");
  await expectCount(button(page, "Replay"), 0);
  await look(page, "file-failed");
  await button(page, "Set aside").click();
  await button(page, "Try it again").waitFor();
  await run(demo, "blocked");
  expect(readdirSync(join(demo.dataDir, "out/blocked"))).toEqual(["2-good.jsonl"]);
  await page.getByRole("link", { name: "a run of blocked" }).click();
  await button(region(page, "Files set aside"), "1-bad.csv").click();
  await button(page, "Try it again").waitFor();
  await look(page, "file-set-aside");
  await button(page, "Try it again").click();
  await expectCount(region(page, "Files set aside"), 0);
});

test("of two uploads under one name, the chosen one is accepted again", async () => {
  const page = await visit(demo);
  await field(page, "Flows").waitFor();
  const upload = async (data: string) => {
    const url = new URL("/api/flows/convert-uploads/upload?name=prices.csv", demo.site.Link);
    return (await page.request.post(url.href, { data })).json() as Promise<{ Files: number }>;
  };
  const [first, second] = ["item\nold\n", "item\nnew\n"];
  for (const version of [first, second]) await upload(version);
  const older = await openFile("prices.csv");
  await expectText(panel(older), "an upload is not kept");
  await button(older, "Accept it again").click();
  await expectCount(button(older, "Accept it again"), 0);
  expect([(await upload(second)).Files, (await upload(first)).Files]).toEqual([0, 1]);
});
