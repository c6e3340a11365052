import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { startDemo } from "./demo";
import { addFeed, badTable, call, feed, link, phone, region, rowOf, run, visit } from "./feeds";
import { button, expectCount, expectText, expectValue, field, look } from "./steps";
import { startValve } from "./valve";

const demo = await startDemo();

test("a night's failure is counted at once, and an empty run does not hide it", async () => {
  await call(demo, "POST", "flows/partner-orders/pause"); // its files would have the totals loaded anew
  await addFeed(demo, "night", { collect: { RemotePath: "night/late" }, timer: { Cron: "0 3 1 1 *" } });
  const page = await visit(demo);
  await expectText(page.getByRole("main"), "Nothing needs attention.");
  await expectText(rowOf(page, "night"), /Scheduled[^]*in \d+ \w+/);
  await look(page, "morning-quiet");

  await button(rowOf(page, "night"), "Run now").click();
  await expectText(page.getByRole("figure", { name: "Failed runs" }), /Failed runs\s+1\b/);
  await expectText(region(page, "Needs attention"), /Last run failed\s+night[^]*night\/late/);
  demo.deliver("night/late/readme.txt", "");
  await run(demo, "night");
  await expectText(rowOf(page, "night"), /night\/late[^]*Failed earlier/);
  await link(page, "Failed run of night").click();
  await expectText(page.getByRole("table", { name: "Runs" }), /Started by timer/);
  await look(page, "history-failed-run");
  const failedRuns = page.getByRole("figure", { name: "Failed runs" });
  await failedRuns.locator(".bars").hover();
  await expectText(failedRuns, /Failed runs\s+1\s+From .*\s+0$/);
});

test("the morning's view says what needs someone, and why", async () => {
  demo.deliver("stuck/monday.csv", badTable);
  demo.deliver("gone/tuesday.csv", badTable);
  demo.deliver("unrenamed/a.csv", "id\n1\n");
  demo.deliver("unrenamed/a.csv.processed", "in the way");
  await addFeed(demo, "stuck");
  await addFeed(demo, "gone");
  await addFeed(demo, "unrenamed", { collect: { RemotePostProc: "Rename", RenameIfExists: "Fail" } });
  await call(demo, "POST", "flows", { Id: "broken", Flow: feed(demo, "broken", { collect: { Port: 70000 } }) });
  for (const id of ["stuck", "stuck", "gone", "unrenamed"]) await run(demo, id);
  rmSync(join(demo.site.ServerDir, "gone/tuesday.csv"));
  await run(demo, "gone");

  const page = await visit(demo);
  const attention = region(page, "Needs attention");
  await expectText(
    attention,
    /Stuck on a file\s+stuck[^]*Paused, with errors\s+broken\s+collect · Port: .*65535[^]*Steps pending/,
  );
  await expectText(rowOf(page, "gone"), /tuesday\.csv[^]*A file failed/);
  await look(page, "morning");
  const gone = attention.getByRole("listitem").filter({ hasText: "tuesday.csv" });
  await button(gone, "Acknowledge").click();
  await expectText(gone, "acknowledged by ServeToken");

  await page.setViewportSize(phone);
  await look(page, "morning-phone");
  await button(rowOf(page, "stuck"), "Run now").click();
  await look(page, "list-phone");
  await button(gone, "Close alert").click();
  await expectCount(gone, 0);
  await link(page, "Open monday.csv").click();
  await button(page, "Set aside").click({ trial: true });
  await look(page, "file-phone");
  await button(page, "Close").click();
  await page.getByRole("table", { name: "Runs" }).getByRole("button").first().click();
  await button(page, "monday.csv").click({ trial: true });
  await look(page, "history-phone");
  await page.setViewportSize({ width: 1280, height: 800 });
  await expectText(page.getByRole("table", { name: "Runs" }), /Failed\s+\d+\stimes/i);
  await page.goto(`${page.url().replace(/#.*/, "")}#/flows/unrenamed/history`);
  await button(page, "Give up").click({ trial: true });
  await look(page, "history-pending");
});

test("a deadline is shown while it is ahead", async () => {
  await addFeed(demo, "expected", { more: { Deadline: { Files: 2, By: "23:59", From: "23:59", TimeZone: "UTC" } } });
  await expectText(rowOf(await visit(demo), "expected"), /0 of 2 files (due|came) by/);
});

test("a missed deadline needs attention until the file has come", async () => {
  const isDayInUtc = Math.abs(new Date().getUTCHours() - 12) < 6;
  const Deadline = { By: "00:01", TimeZone: isDayInUtc ? "UTC" : "Etc/GMT+12" }; // far from midnight
  await addFeed(demo, "overdue", { more: { Deadline } });
  const page = await visit(demo);
  await expectText(region(page, "Needs attention"), /Deadline missed\s+overdue[^]*0 of 1 file came by/);
  await look(page, "deadline-missed");
  demo.deliver("overdue/a.csv", "id\n1\n");
  await run(demo, "overdue");
  await expectText(rowOf(page, "overdue"), "Came after the deadline");
  await expectCount(region(page, "Needs attention").getByText("Deadline missed"), 0);
});

test("instances are grouped, and the search, the filter and the order are in the address", async () => {
  demo.deliver("shops/north/a.csv", "id\n1\n");
  const more = { Params: { Shop: "" }, Instances: { north: { Shop: "north" }, south: { Shop: "south" } } };
  await addFeed(demo, "shops", {
    more,
    collect: { RemotePath: "='shops/' + Params.Shop", LocalFileGroup: "='/shops/' + Params.Shop" },
  });
  for (const id of ["shops@north", "shops@south"]) await run(demo, id);
  const page = await visit(demo);
  await expectText(page.getByRole("row", { name: /shops/ }), /2 instances\s+Last run failed: 1\s+Ready: 1/);
  await button(page, "shops").click();
  await link(page, "shops@north").click({ trial: true });
  await look(page, "instances");

  await page.getByRole("button", { name: /^Troubled/ }).click();
  await field(page, "Find a flow").fill("shops");
  await field(page, "Order").selectOption("Worst first");
  await page.reload();
  await expectText(field(page, "Flows"), /1 of 2 instances[^]*shops@south/);
  await expectCount(link(page, "shops@north"), 0);
  await expectValue(field(page, "Order"), "status");
  await page.setViewportSize(phone);
  await link(page, "shops@south").click({ trial: true });
  await look(page, "instances-phone");
  await field(page, "shops is switched on").click();
  await expectText(page.getByRole("group", { name: "Show" }), "Paused 2");
  await link(page, "History of shops").click();
  await expectText(page.getByRole("main"), /History of shops[^]*shops@south[^]*a\.csv\s+shops@north/);
});

test("a run shows its progress in the list", async () => {
  const valve = await startValve(demo.site.Host, demo.site.Port);
  demo.deliver("slow/large.csv", `id\n${`${"x".repeat(999)}\n`.repeat(2000)}`);
  await addFeed(demo, "slow", { collect: { Port: valve.port } });
  valve.shutAfter(1_000_000);
  const page = await visit(demo, "#/flows?q=slow");
  await button(rowOf(page, "slow"), "Run now").click();
  await expectText(rowOf(page, "slow"), /Running\s+0\/1 files/);
  await rowOf(page, "slow").scrollIntoViewIfNeeded();
  await look(page, "progress");
  valve.open();
  await expectText(rowOf(page, "slow"), /Ready[^]*1 file/);
});

test("a waiting file is found, with the reason", async () => {
  await addFeed(demo, "begun");
  writeFileSync(join(demo.site.ServerDir, "begun/begun-7.csv"), "");
  await run(demo, "begun");
  const page = await visit(demo);
  await expectText(rowOf(page, "begun"), "1 file waiting");
  await link(page, "History").click();
  await link(page, "Failed run of stuck").waitFor();
  await look(page, "history-all");
  await field(page, "Find a file by name").fill("GUN-7");
  await expectText(page.getByRole("main"), /begun-7\.csv[^]*It waits because it is empty[^]*no such file/);
  await look(page, "history-waiting");
});
