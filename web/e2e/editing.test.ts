import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
import { phone } from "./feeds";
import { add, button, expectCount, expectText, expectValue, field, look, node, save, wires } from "./steps";

const handWritten = `// Kept for the night shift.
{
  "params": { "Region": "eu" },
  "nodes": [
    { "id": "timer", "type": "timer" },
    { "id": "list", "type": "listfiles", "settings": { "transferprotocol": 1, "remotehost": "127.0.0.1", "remotepath": "/in" } }
  ],
  "wires": [{ "from": "TIMER", "to": "list.start" }]
}
`;

const demo = await startDemo();

test("the page asks for the token", async () => {
  const page = await demo.newPage();
  await page.goto(new URL(demo.site.Link).origin);
  await field(page, "Token").fill(demo.site.Link);
  await button(page, "Sign in").click();
  await page.getByRole("link", { name: "partner-orders", exact: true }).waitFor();
  await field(page, "partner-orders is switched on").click();
  await expectText(page.getByRole("row", { name: /partner-orders/ }), "Paused");
});

test("a form shows the settings of the chosen protocol, and saving keeps the file's style", async () => {
  const page = await demo.open("forms", handWritten);
  await node(page, "list").click();
  await expectValue(field(page, "Transfer protocol"), "FTP");
  await page.getByRole("button", { name: /^Location/ }).click();
  await field(page, "Transfer mode").waitFor();
  await expectCount(field(page, "Host key"), 0);
  await field(page, "Transfer protocol").selectOption("SFTP");
  await field(page, "Host key").waitFor();
  await expectCount(field(page, "Transfer mode"), 0);

  await button(page.locator("[data-setting=UserName]"), "Use an expression").click();
  await page.getByRole("option", { name: /^Params/ }).click();
  await page.getByRole("option", { name: "Region" }).waitFor();
  await page.keyboard.press("Enter");
  await save(page);
  expect(demo.readFlow("forms")).toMatch(/night shift[^]*"transferprotocol": "SFTP"[^]*"UserName": "=Params.Region"/);
});

test("parameters, connections, lists and maps are edited", async () => {
  const page = await demo.open("nested", handWritten);
  await button(page, "Flow settings").click();
  await field(page, "Value of Region").fill("us");
  await button(page, "Add a connection").click();
  await field(page, "Remote host").fill("127.0.0.1");
  await node(page, "list").click();
  await field(page, "Connection").selectOption("partner");
  for (const search of ["readf", "flat"]) await add(page, search);
  await button(page, "Add to Columns").click();
  await field(page, "Name").fill("code");
  await field(page, "Width").fill("4");
  await add(page, "route");
  await button(page, "Add to Routes").click();
  await field(page, "Value of name").fill("Row.code == 'A'");
  await add(page, "log");
  await node(page, "route").click();
  await field(page, "Name 1").fill("urgent");
  await page.keyboard.press("Enter");
  await expectCount(field(page, "Wire from route.urgent to log"), 1);
  await save(page);
  const saved = demo.readFlow("nested").replace(/\s/g, "");
  for (const part of ['"Region":"us"', '"partner":{"RemoteHost":"127.0.0.1"}', '"Connection":"partner"'])
    expect(saved).toContain(part);
  for (const part of ['[{"Name":"code","Width":4}]', `{"urgent":"Row.code=='A'"}`, '"route.urgent"'])
    expect(saved).toContain(part);
});

test("nodes are moved, copied, pasted and deleted, and all of it is undone", async () => {
  const page = await demo.open("keys", handWritten);
  await node(page, "timer").click();
  await page.keyboard.press("ArrowDown");
  await button(page, "Save").waitFor();
  for (const keys of ["Control+a", "Control+c", "Control+v"]) await page.keyboard.press(keys);
  await expectCount(field(page, "Wire from timer2.Output to list2"), 1);
  await page.keyboard.press("Delete");
  await expectCount(wires(page), 1);
  await page.keyboard.press("Control+z");
  await expectCount(wires(page), 2);
  for (const keys of ["Control+z", "Control+z"]) await page.keyboard.press(keys);
  await button(page, "Saved").waitFor();
  for (const keys of ["Control+y", "Control+y"]) await page.keyboard.press(keys);
  await expectCount(wires(page), 2);
});

test("unsaved work survives leaving", async () => {
  const page = await demo.open("shared", handWritten);
  await node(page, "timer").click();
  await field(page, "Note").fill("mine");
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await page.getByRole("link", { name: "flowrun" }).click();
  await asked;
  await page.waitForURL(/shared/);
  await expectText(node(page, "timer"), "mine");
});

test("a broken file opens once it is mended", async () => {
  demo.writeFlow("broken", '{\n"Nodes": [{"Id": "timer" "Type": "Timer"}]}');
  const page = await demo.newPage();
  await page.goto(demo.site.Link);
  await page.getByRole("link", { name: "broken", exact: true }).click();
  await page.getByText("Line 2, column 26: a comma is missing").waitFor();
  demo.writeFlow("broken", handWritten);
  await node(page, "list").waitFor();
});

test("a file that is dropped on an Upload node is tested, or run", async () => {
  const page = await demo.open("convert-uploads");
  const output = join(demo.dataDir, "converted", "prices.jsonl");
  const drop = async (choice: string) => {
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["item;price\nDübel;0.10\n"], "prices.csv"));
      return transfer;
    });
    await node(page, "upload").locator(".node").dispatchEvent("drop", { dataTransfer });
    await button(page, choice).waitFor();
    await look(page, "upload");
    await button(page, choice).click();
  };
  await drop("Test with it");
  await expectText(page.locator("table.rows"), "Dübel\t0.10");
  expect(existsSync(output)).toBe(false);
  await drop("Run the flow on it");
  await expectText(page.locator(".toast"), "prices.csv has been committed.");
  expect(readFileSync(output, "utf8")).toBe('{"item":"Dübel","price":"0.10"}\n');
});

test.each([
  ["phone", phone],
  ["tablet", { width: 1024, height: 768 }],
])("a flow is read, edited and tested on a %s", async (device, size) => {
  const page = await demo.open("convert-uploads");
  await page.setViewportSize(size);
  await button(page, "Keys and colours").click();
  await look(page, `keys-${device}`);
  await page.keyboard.press("Escape");
  await button(page, "Show the whole flow").click();
  await node(page, "upload").click();
  await page.getByRole("textbox", { name: "Note" }).fill(device);
  const buffer = Buffer.from("item;price\nDübel;0.10\n");
  await page.getByLabel("Choose a file").setInputFiles({ name: "prices.csv", mimeType: "text/csv", buffer });
  await button(page, "Test with it").click();
  await look(page, `settings-${device}`);
  await button(page, "Close").click();
  await expectText(page.locator("table.rows"), "Dübel\t0.10");
  await look(page, `editor-${device}`);
  await add(page, "log");
  await field(page, "Settings of log").waitFor();
  await button(page, "Close").click();
  await button(page, "Undo").click();
  await save(page);
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(size.width);
});

test("a folder without flows says how to begin", async () => {
  for (const name of readdirSync(demo.site.FlowDir)) rmSync(join(demo.site.FlowDir, name), { recursive: true });
  const page = await demo.newPage();
  await page.goto(demo.site.Link);
  await page.getByText("No flows yet").waitFor();
  await look(page, "no-flows");
});
