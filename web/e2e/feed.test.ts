import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { startDemo } from "./demo";
import {
  add,
  button,
  drawWire,
  expectCount,
  expectText,
  expectValue,
  field,
  look,
  lookOnPhone,
  node,
  save,
  wires,
} from "./steps";
import { startValve } from "./valve";

const markup = "<img src=x onerror=alert(1)>";
const outputs = [`a ${markup}.jsonl`, "b.jsonl", "large.jsonl"];

const demo = await startDemo();
const valve = await startValve(demo.site.Host, demo.site.Port);
demo.deliver(`acme/a ${markup}.csv`, `order,item\n00417,${markup}\n`);
demo.deliver("acme/b.csv", "order,item\n00418,Dübel\n");
demo.deliver("acme/large.csv", `order,item\n${`1,${"x".repeat(997)}\n`.repeat(2000)}`);
demo.deliver("acme/notes.txt", "no table");
const page = await demo.newPage();
await page.goto(demo.site.Link);

describe("a partner's feed, from an empty canvas to its history", () => {
  test("is drawn, and a wire that does not fit is refused", async () => {
    await button(page, "New flow").click();
    await field(page, "Name").fill("acme");
    await look(page, "new-flow");
    await button(page, "Create").click();
    await page.getByText("Start with a Timer").waitFor();
    await look(page, "empty-canvas");
    await button(page.getByLabel("Palette"), "Timer").click();
    await field(page, "Interval").fill("1h");
    await expectText(page.locator(".header .pill"), /^Paused$/);
    for (const search of ["collect", "readf", "csv"]) await add(page, search);
    await button(page, "Close").click();
    await button(page, "WriteRecords").dragTo(page.locator(".canvas"), { targetPosition: { x: 700, y: 520 } });
    await field(page, "Path").fill("/acme/%BASE");
    await page.getByRole("option", { name: /%BASENAME%/ }).click();
    await page.keyboard.type(".jsonl");
    await button(page, "Show the whole flow").click();

    await drawWire(page, "collect", "Output", "write");
    await expectText(
      page.locator(".toast"),
      "gives a file, but write takes rows. Put a ReadFile and a CsvDecoder between them.",
    );
    await expectCount(wires(page), 3);
    await drawWire(page, "csv", "Output", "write");
    await expectCount(wires(page), 4);
    await button(page, "Tidy the layout").click();
  });

  test("has a mistake marked on its node and its field", async () => {
    await node(page, "collect").click();
    await field(page, "Local file group").fill("/inbound/acme");
    await field(page, "Port").fill("70000");
    await expectText(page.locator("[data-setting=Port] .notice"), "65535");
    await expect.poll(() => field(page, "Port").getAttribute("aria-invalid")).toBe("true");
    await expectCount(node(page, "collect").locator(".mark.error"), 1);
    await field(page, "Port").fill(String(valve.port));
    await expectCount(page.locator(".mark.error"), 0);
  });

  test("has its connection tested, and its folder browsed", async () => {
    await field(page, "Remote host").fill(demo.site.Host);
    await field(page, "User name").fill(demo.site.User);
    await field(page, "Password").fill("wrong");
    await button(page, "Test connection").click();
    await field(page, "Connection test").locator(".notice.error").waitFor();
    await look(page, "connection-refused");
    await button(page.locator("[data-setting=RemotePath]"), "Browse").click();
    await expectText(page.getByRole("dialog"), "refused the login");
    await look(page, "browse-refused");
    await page.keyboard.press("Escape");
    await field(page, "Password").fill(demo.site.Password);
    await button(page, "Test connection").click();
    await expectText(field(page, "Connection test"), /Connected to sftp:[^]*SHA256:\S{43}/);
    await look(page, "connection-tested");
    await button(page, "Pin this key").click();

    await field(page, "File name pattern").fill("*.csv");
    await button(page.locator("[data-setting=RemotePath]"), "Browse").click();
    await button(page.getByRole("dialog"), "acme").click();
    await expectText(page.getByRole("dialog"), "The pattern takes 3 of 4 files.");
    await look(page, "browse");
    await lookOnPhone(page, "browse");
    await button(page, "Use this folder").click();
    await expectValue(field(page, "Remote path"), "acme");
    await expectText(page.locator(".region"), /each file commits by itself\nBatch per file/);
  });

  test("previews its files and rows as text, and writes nothing", async () => {
    await button(page, "Test run").click();
    await expectText(field(page, "Files on the wire"), `a ${markup}.csv`);
    await button(page, "2,002 rows").click();
    await expectText(page.locator("table.rows"), `00417\t${markup}\n00418\tDübel`);
    await look(page, "test-run");
    expect(existsSync(join(demo.dataDir, "acme"))).toBe(false);
  });

  test("is saved, paused, with a password that cannot be read back", async () => {
    await save(page);
    await expectText(page.locator(".header .pill"), "Paused");
    await expectText(field(page, "Results").locator("footer span"), /Nothing was committed\.$/);
    await node(page, "collect").click();
    await expectValue(field(page, "Password"), "Secrets.ACME_COLLECT_PASSWORD");
    expect(demo.readFlow("acme")).toMatch(/"HostKey": "SHA256:/);
  });

  test("runs, and shows its progress", async () => {
    valve.shutAfter(1_000_000);
    await button(page, "Run now").click();
    await expectText(node(page, "collect").locator("output"), /^[0-2]\/3 files$/);
    await button(page, "Stop").waitFor();
    valve.open();
    await expectText(node(page, "collect").locator("output"), "3/3 files collected");
    await expectText(field(page, "Results"), /Last run succeeded .* 3 files, 2,002 rows/);
    expect(readdirSync(join(demo.dataDir, "acme")).sort()).toEqual(outputs);
  });

  test("tells what happened to a file, and collects it again", async () => {
    await page.getByRole("link", { name: "History", exact: true }).click();
    await expectText(page.getByRole("table", { name: "Runs" }), /Succeeded\s+3/i);
    await expectText(page.getByRole("figure", { name: "Files" }), /Files\s+3/);
    await field(page, "Find a file by name").fill("B.CSV");
    await button(page, "b.csv").click();
    await expectText(field(page, "What happened to this file"), /sftp:.*\/acme\/b\.csv[^]*1 row[^]*acme\/b\.jsonl/);
    page.once("dialog", (dialog) => void dialog.accept());
    await button(page, "Collect again").click();
    await page.getByText("The flow has forgotten this version of b.csv").waitFor();
    await button(page, "Run now").click();
    await expectCount(button(page, "b.csv"), 2);
  });

  test("runs under flowrun run", async () => {
    const data = join(demo.dir, "elsewhere");
    const env = { ...process.env, FLOWRUN_SECRET_ACME_COLLECT_PASSWORD: demo.site.Password };
    await promisify(execFile)(demo.binary, ["run", demo.flowFile("acme"), "--once", "--data", data], { env });
    expect(readdirSync(join(data, "acme")).sort()).toEqual(outputs);
    expect(readFileSync(join(data, "acme", "b.jsonl"), "utf8")).toBe('{"order":"00418","item":"Dübel"}\n');
  });
});
