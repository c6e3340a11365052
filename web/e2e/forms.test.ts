import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import { startDemo } from "./demo";
import {
  add,
  button,
  expectCount,
  expectText,
  expectValue,
  field,
  look,
  lookOnPhone,
  node,
  paste,
  save,
} from "./steps";

const demo = await startDemo();

type Chain = Record<string, [type: string, settings?: object]>;

/** Opens a flow whose nodes are wired in a row. */
function open(id: string, chain: Chain, more: object = {}) {
  const Nodes = Object.entries(chain).map(([Id, [Type, Settings]]) => ({ Id, Type, Settings }));
  const Wires = Nodes.slice(1).map(({ Id }, index) => ({ From: Nodes[index]?.Id, To: Id }));
  return demo.open(id, JSON.stringify({ ...more, Nodes, Wires }));
}

function listing(folder: string, more: object = {}): Chain {
  const { Host: RemoteHost, Port, User: UserName, Password } = demo.site;
  return {
    timer: ["Timer"],
    list: ["ListFiles", { RemoteHost, Port, UserName, Password, RemotePath: folder, ...more }],
  };
}

const setting = (page: Page, name: string) => page.locator(`[data-setting=${name}]`);
const expectOn = (toggle: Locator, on: boolean) => expect.poll(() => toggle.isChecked()).toBe(on);

async function pick(page: Page, id: string) {
  await button(page, "Show the whole flow").click();
  await node(page, id).click();
}

/** A trial click waits until the element is visible, enabled and not covered. */
async function expectUsable(within: Page | Locator, ...labels: string[]) {
  for (const label of labels) await field(within, label).click({ trial: true });
}

test("typed passwords and pasted keys become stored secrets, and paths stay readable", async () => {
  const page = await open("secrets", {
    ...listing("/", { Password: undefined }),
    read: ["ReadFile"],
    decrypt: ["Decrypt"],
    csv: ["CsvDecoder"],
    load: ["WriteTable", { Database: "/orders.db" }],
  });
  await pick(page, "list");
  await field(page, "Password").pressSequentially("=Secrets.Missing");
  await expectText(setting(page, "Password"), "the secret Missing is not set");
  await button(page, "Type a new one").click();
  await field(page, "Password").fill(demo.site.Password);
  await pick(page, "decrypt");
  await paste(field(page, "Passphrase"), "two\nlines");
  const key = "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nabc\n";
  await field(page, "Private key").fill(key);
  await button(page, "Test the keys").click();
  await expectText(field(page, "Connection test"), "this is no OpenPGP key");
  await look(page, "form-pgp");
  await save(page);

  expect(demo.readFlow("secrets")).toMatch(/=Secrets.SECRETS_LIST_PASSWORD[^]*=Secrets.SECRETS_DECRYPT_PRIVATEKEY/);
  expect(demo.readFlow("secrets")).not.toContain(demo.site.Password);
  const stored = readFileSync(join(demo.dataDir, ".flowrun/service/secrets.json"), "utf8");
  for (const text of [key, "two\nlines"]) expect(stored).toContain(JSON.stringify(text));
  await pick(page, "list");
  await button(page, "Test connection").click();
  await expectText(field(page, "Connection test"), "Connected to");
  await pick(page, "load");
  await expectValue(setting(page, "Database").locator("textarea"), "/orders.db");
});

test("a parameter that is a password is hidden as it is typed, and saved as a secret", async () => {
  const Params = { PartnerSftpPassword: "in the file", ApiToken: "", PartnerKey: "" };
  const page = await open("params", { timer: ["Timer"], log: ["Log"] }, { Params });
  await button(page, "Flow settings").click();
  const token = field(page, "Value of ApiToken");
  await token.fill("hush");
  await expect.poll(() => token.getAttribute("type")).toBe("password");
  await expect
    .poll(() => field(page, "Parameter 1").evaluate((input) => input.scrollWidth - input.clientWidth))
    .toBe(0);
  await paste(field(page, "Value of PartnerKey"), "two\nlines");
  await look(page, "password-parameters");
  await save(page);
  await expectValue(token, /^=Secrets\./);
  await expect.poll(() => token.getAttribute("type")).toBe("text");
  expect(demo.readFlow("params")).not.toContain("hush");
  expect(demo.readFlow("params")).toContain(String.raw`two\nlines`);
});

test("a FileAction asks for its action, and then for what that needs", async () => {
  const page = await open("acting", { action: ["FileAction"] });
  await pick(page, "action");
  await expectText(field(page, "Action"), /^Choose one/);
  await field(page, "Action").selectOption("Delete");
  await expectUsable(page, "Max files to delete");
  await expectCount(setting(page, "Destination"), 0);
  await field(page, "Action").selectOption("Copy");
  await expectUsable(setting(page, "Destination"), "Remote host");
  await expectText(setting(page, "Destination"), "Copy and Move need a folder");
  await look(page, "form-file-action");
});

test("controls show what is in effect, and ƒx wipes nothing", async () => {
  const page = await open("effect", {
    ...listing("/", { UserName: "=lower('TEST')" }),
    timer: ["Timer", { Interval: "5m" }],
    read: ["ReadFile"],
    excel: ["ExcelDecoder", { Sheets: [{ Name: "Orders" }] }],
    write: ["WriteRecords", { Path: "/out/%BASENAME%.xml" }],
  });
  await pick(page, "list");
  for (const name of ["UserName", "Password"]) {
    await button(setting(page, name), "Use an expression").click();
    await expectText(setting(page, name), "stays until you enter another");
  }
  await button(page, "Saved").waitFor();
  await page.getByRole("button", { name: /^Memory/ }).click();
  await expectText(field(page, "Deduplicate files"), /^Automatic: only new and changed files/);
  await expectValue(field(page, "Deduplicate files"), "");

  await pick(page, "timer");
  await expectOn(field(page, "Run on start"), true);
  await expectText(field(page, "Next runs"), "and then every 5 minutes");
  await field(page, "Interval").fill("");
  await field(page, "Cron").fill("30 6 * * MON");
  await expectOn(field(page, "Run on start"), false);
  await expectText(field(page, "Next runs"), /Monday.* at 06:30/);
  await look(page, "form-timer");

  await pick(page, "excel");
  const ofSheet = field(setting(page, "Sheets"), "Has header");
  await expectOn(ofSheet, true);
  await page.locator("section > [data-setting=HasHeader]").getByRole("switch").click();
  await expectOn(ofSheet, false);

  await pick(page, "write");
  await expectUsable(page, "Row element");
  await expectCount(field(page, "Delimiter"), 0);
  await field(page, "Format").selectOption("FixedWidth");
  await button(page, "Add to Columns").click();
  await expectUsable(setting(page, "Columns"), "Name", "Width");
  await look(page, "form-fixed-width");
});

test("a connection test is cancelled and goes stale, and overrides stay in sight", async () => {
  const silent = createServer().listen(0, "127.0.0.1").unref();
  await once(silent, "listening");
  const { port } = silent.address() as AddressInfo;
  const Connections = { partner: { RemoteHost: "127.0.0.1", Port: port } };
  const page = await open("trying", { timer: ["Timer"], list: ["ListFiles"] }, { Connections });
  await pick(page, "list");
  await field(page, "Remote host").fill(demo.site.Host);
  await field(page, "Port").fill(String(port));
  await field(page, "User name").fill(demo.site.User);
  await field(page, "Password").fill(demo.site.Password);
  await field(page, "Connection").selectOption("partner");
  await expectText(setting(page, "Port"), "This overrides the connection");
  await button(page, "Test connection").click();
  await button(page, "Cancel the test").click();

  await field(page, "Port").fill(String(demo.site.Port));
  await button(page, "Test connection").click();
  await button(page, "Pin this key").click();
  await field(page, "File name pattern").fill("*.csv");
  await expectText(field(page, "Connection test"), "Connected to");
  await button(setting(page, "Port"), "Use the connection's").click();
  await expectText(
    field(page, "Connection test"),
    /^Test connection\s+The settings have changed since the last test.$/,
  );

  await field(page, "Connection").selectOption("");
  await field(page, "Transfer protocol").selectOption("S3");
  await expectUsable(page, "Bucket", "Region", "Endpoint", "Access key id", "Secret access key");
  await look(page, "form-s3");
});

test("a sample gives the decoder, and a test run the columns, the last rows and its fault", async () => {
  const page = await open("sampled", { ...listing("sampled"), read: ["ReadFile"] });
  demo.deliver("sampled/a.csv", "Größe;zip\n12;01067\n7;80331\n");
  await pick(page, "read");
  await button(page, "Set up from a sample").click();
  await look(page, "sample-empty");
  const buffer = Buffer.from("Größe;zip\n1;01067\n", "latin1");
  await page.getByLabel("Choose a file").setInputFiles({ name: "b.csv", mimeType: "text/csv", buffer });
  await expectText(page.getByRole("dialog"), /b.csv is CSV. windows-1252[^]*Größe integer/);
  await button(page, "Take the flow's first file").click();
  await expectText(page.getByRole("dialog"), /a.csv is CSV. UTF-8/);
  await look(page, "sample");
  await lookOnPhone(page, "sample");
  await button(page, "Use CsvDecoder").click();
  await field(page, "Settings of csv").waitFor();
  await expectText(node(page, "csv"), 'Delimiter ";"');
  await expectValue(field(setting(page, "Columns"), "Type"), "integer");
  await look(page, "form-columns");

  await add(page, "filter");
  await field(page, "Condition").click();
  await page.getByText("Find the columns with a test run").click();
  await expectText(page.locator("table.rows"), "80331");
  await page.keyboard.type("Row.gro");
  await page.keyboard.press("Tab");
  await page.keyboard.type(" > 10");
  await expectValue(field(page, "Condition"), "Row.Größe > 10");
  await button(page, "Close").click();
  await button(page, "Test run").click();
  await expectText(page.locator("table.rows tbody"), /^12\t01067$/);

  await pick(page, "filter");
  await add(page, "writetable");
  await field(page, "Mode").selectOption("Upsert");
  await field(page, "Key columns").fill("order");
  await button(page, "Test run").click();
  await expectText(setting(page, "KeyColumns").locator(".notice.error"), 'the rows have no column "order"');
  await node(page, "write").locator(".mark.error").waitFor();
  await look(page, "form-write-table");
  await field(page, "Key columns").fill("z");
  await page.getByRole("option", { name: /^zip/ }).click();
  await expectCount(page.locator(".mark.error"), 0);
});

test("the verdict tells of a failed test run, until the flow is edited", async () => {
  const page = await open("verdict", { ...listing("verdict"), log: ["Log"] });
  await button(page, "No problems").waitFor();
  await button(page, "Test run").click();
  await button(page, "Valid, but the test run failed").waitFor();
  await node(page, "list").locator(".mark.error").waitFor();
  await look(page, "test-run-failed");
  await pick(page, "list");
  await page.keyboard.press("ArrowDown"); // neither a move nor a save changes what the flow does
  await save(page);
  await expectCount(button(page, "Valid, but the test run failed"), 1);
  await expectCount(node(page, "list").locator(".mark.error"), 1);
  await field(page, "Remote path").fill("/");
  await button(page, "No problems").waitFor();
});

test("a map keeps its order, and the palette finds nodes by what they do", async () => {
  const page = await open("order", { timer: ["Timer"], route: ["Route", { Routes: { old: "true", new: "true" } }] });
  await pick(page, "route");
  await field(page, "Name 2").fill("2025");
  await field(page, "Value of new").click();
  await page.keyboard.type("1");
  await expectValue(field(page, "Name 2"), "2025");
  await save(page);
  expect(demo.readFlow("order")).toMatch(/"old"[^]*"2025"/);

  const found = async (search: string, count: number) => {
    await field(page, "Add a node").fill(search);
    const items = await field(page, "Palette").locator(".item").allInnerTexts();
    return items.slice(0, count).map((text) => text.split("\n")[0]);
  };
  await button(page, "Close").click();
  await expect.poll(() => found("sftp", 7)).toEqual(expect.arrayContaining(["CollectFiles", "ListFiles", "WriteFile"]));
  await look(page, "palette-search");
  await expect.poll(() => found("database", 3)).toEqual(expect.arrayContaining(["ReadTable", "WriteTable", "Lookup"]));
  await expect.poll(() => found("email", 1)).toEqual(["Notify"]);
  await pick(page, "route");
  await expect.poll(() => found("sqlite", 1)).toEqual(["WriteTable"]);
  await expect.poll(() => found("excel", 1)).toEqual(["WriteRecords"]);
  await expect.poll(() => found("log", 1)).toEqual(["Log"]);
});

test("a deadline is set up in the flow's settings, and a missing setting is described once", async () => {
  const page = await open("due", { timer: ["Timer"], log: ["Log"] });
  await button(page, "Flow settings").click();
  await button(page, "Add a deadline").click();
  await field(page, "Files").fill("2");
  await field(page, "By").fill("");
  await expectText(setting(page, "By").locator(".notice.error"), "this setting is required");
  await expectCount(setting(page, "By").getByText("The time of day by which"), 1);
  await field(page, "By").fill("06:30");
  await look(page, "deadline");
  await button(page, "No problems").waitFor();
  await save(page);
  expect(JSON.parse(demo.readFlow("due"))).toMatchObject({ Deadline: { By: "06:30", Files: 2 } });
  await button(page, "Remove the deadline").click();
  await save(page);
  expect(demo.readFlow("due")).not.toContain("Deadline");
});
