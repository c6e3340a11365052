import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { startDemo } from "./demo";
import { feed, link, phone, region, rowOf, visit } from "./feeds";
import { startProvider } from "./provider";
import { button, expectCount, expectText, field, look, paste } from "./steps";

const password = "a long enough password";

const provider = await startProvider();
const demo = await startDemo({ https: true, elsewhere: [provider.issuer] });
const admin = await visit(demo);

describe("a team, over HTTPS", () => {
  const item = (card: string, text: string) => region(admin, card).getByRole("listitem").filter({ hasText: text });

  async function submit(page: Page, action: string, fields: Record<string, string>) {
    for (const [name, value] of Object.entries(fields)) await field(page.getByRole("dialog"), name).fill(value);
    await button(page.getByRole("dialog"), action).click();
  }

  /** Opens the page as someone who is not signed in, and who must never be offered what the server then refuses. */
  async function arrive(address = "") {
    const page = await demo.newPage();
    page.on("response", (response) => response.status() === 403 && demo.faults.push(`refused: ${response.url()}`));
    await page.goto(`${new URL(demo.site.Link).origin}/${address}`);
    return page;
  }

  test("has live status over HTTP/2, and a cookie that needs HTTPS", async () => {
    await field(admin, "convert-uploads is switched on").click();
    await expectText(rowOf(admin, "convert-uploads"), "Paused");
    await field(admin, "convert-uploads is switched on").click();
    expect(await admin.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol")).toBe("h2");
    expect(await admin.context().cookies()).toMatchObject([{ secure: true, httpOnly: true }]);
  });

  test("stores, changes and removes a secret, and never sees it again", async () => {
    await link(admin, "Secrets").click();
    await button(admin, "New secret").click();
    await submit(admin, "Store", { Name: "sftpPassword", Value: "the first value" });
    await expectText(admin.getByRole("dialog"), "There is a secret sftpPassword already.");
    await look(admin, "secret-new");
    await submit(admin, "Store", { Name: "AcmeKey" });
    const secret = item("Passwords and keys", "ACMEKEY");
    await button(secret, "Change").click();
    await paste(field(admin, "Value"), "first line\nsecond line\n");
    const sent = admin.waitForRequest(/secrets\/ACMEKEY/);
    await submit(admin, "Store", {});
    expect((await sent).postDataJSON()).toEqual({ Value: "first line\nsecond line\n" });
    await expectCount(admin.getByRole("dialog"), 0);
    await look(admin, "secrets");
    await expect.poll(() => admin.content()).not.toContain("first");
    await button(secret, "Remove").click();
    await expectCount(secret, 0);
  });

  test("gets accounts, and a token that is shown once", async () => {
    await link(admin, "Accounts").click();
    await expectText(region(admin, "People"), "Nobody has an account yet");
    await look(admin, "accounts-none");
    for (const role of ["viewer", "operator", "admin"]) {
      await button(admin, "New account").click();
      await field(admin, "Role").selectOption(role);
      await look(admin, "account-new");
      await submit(admin, "Add", { Name: `a-${role}`, Password: password });
      await expectText(item("People", `a-${role}`), `${role} · password`);
    }
    await button(admin, "New token").click();
    await field(admin, "Role").selectOption("upload");
    await look(admin, "token-new");
    await submit(admin, "Make", { Name: "north" });
    const token = await field(admin, "Token").inputValue();
    await look(admin, "token-made");
    await admin.keyboard.press("Escape");
    await expectText(item("Tokens", "north"), "upload to convert-uploads");
    await expect.poll(() => admin.content()).not.toContain(token);
    const url = new URL("/api/flows/convert-uploads/upload?name=a.csv", demo.site.Link).href;
    const upload = () => admin.request.post(url, { data: "id\n1\n", headers: { Authorization: `Bearer ${token}` } });
    expect((await upload()).status()).toBe(200);
    await button(item("Tokens", "north"), "Remove").click();
    await expectCount(item("Tokens", "north"), 0);
    expect((await upload()).status()).toBe(401);
  });

  test.each([
    ["viewer", 0],
    ["operator", 1],
  ])("shows the role %s only what it may do", async (role, offers) => {
    const page = await arrive();
    await submit(page, "Sign in", { Name: `a-${role}`, Password: "not the password" });
    await page.getByRole("dialog").locator(".notice.error").waitFor();
    await look(page, "sign-in-refused");
    await submit(page, "Sign in", { Password: password });
    await expectText(page.getByRole("navigation"), /^Flows\s+History$/);
    await expectCount(button(rowOf(page, "convert-uploads"), "Run now"), offers);
    await expectCount(button(page, "New flow").or(button(page, "More for convert-uploads")), 0);
    await expect.poll(() => field(page, "convert-uploads is switched on").isEnabled()).toBe(offers > 0);
    await look(page, `flows-${role}`);
    await link(page, "convert-uploads").click();
    await page.getByRole("table", { name: "Runs" }).getByRole("button").click();
    await button(page, "a.csv").click();
    await expectText(field(page, "Outputs"), "/converted/a.jsonl");
    await expectCount(button(page, "View"), offers);
    await expectCount(button(page, "Accept it again"), offers);
    await link(page, "Definition").click();
    await expectText(page.locator("pre"), '"Type": "Upload"');
    await look(page, "definition");
    await link(page, "Versions").click();
    await expectText(page.getByRole("listitem"), "Version 1");
    await expectCount(button(page, "Changes"), 0);
    await page.goto(page.url().replace(/#.*/, "#/secrets"));
    await expectText(page.getByRole("main"), "This page is for admins.");
  });

  test("has people change their passwords, and loses one whose role is lowered", async () => {
    const page = await arrive();
    await submit(page, "Sign in", { Name: "a-operator", Password: password });
    await page.getByTitle("Change your password").click();
    await look(page, "password");
    await submit(page, "Change", { "Current password": password, "New password": `${password} 2` });
    await expectText(page.locator(".toast"), "Your password is changed");
    await button(item("People", "a-operator"), "Change").click();
    await field(admin, "Role").selectOption("viewer");
    await look(admin, "account-change");
    await submit(admin, "Save", {});
    await submit(page, "Sign in", { Name: "a-operator", Password: `${password} 2` });
    await expectText(page.getByTitle("Change your password"), "viewer");
    await button(page, "Sign out").click();
    await button(page, "Sign in").click({ trial: true });
  });

  test("signs in at a provider, and is told of a refusal in the page", async () => {
    await button(admin, "Set up").click();
    await field(admin, "Operators").fill("oncall, night shift");
    await look(admin, "sso-settings");
    await submit(admin, "Save", {
      Issuer: provider.issuer,
      "Client id": "flowrun",
      "Client secret": "the client's secret",
    });
    await expectText(region(admin, "Single sign-on"), "Operators: oncall, night shift");
    await look(admin, "accounts");

    const page = await arrive("#/history?q=a.csv");
    provider.vouchFor("stranger@example.com", ["sales"]);
    await link(page, "Use single sign-on").click();
    await expectText(page.getByRole("dialog"), "no group");
    await page.setViewportSize(phone);
    await look(page, "sign-in-sso-phone");
    provider.vouchFor("kim@example.com", ["night shift"]);
    await link(page, "Use single sign-on").click();
    await expectText(page.getByRole("banner"), /kim@example\.com\s+operator/);
    await button(page, "a.csv").click({ trial: true });
  });

  test("goes back to an earlier version, also of a flow that was deleted", async () => {
    const [first, second] = ["*.csv", "*.txt"].map((FileNamePattern) =>
      JSON.stringify(feed(demo, "acme", { collect: { FileNamePattern } })),
    );
    demo.writeFlow("acme", first ?? "");
    await link(admin, "Flows").click();
    await link(admin, "acme").click();
    await link(admin, "Versions").click();
    await expectText(item("Every save", "Version 1"), "Current");
    demo.writeFlow("acme", second ?? "");
    await button(item("Every save", "Version 2"), "Changes").click();
    await expectText(admin.getByRole("dialog"), /^-.*\*\.csv[^]*^\+.*\*\.txt/m);
    await look(admin, "version-changes");
    await admin.keyboard.press("Escape");
    await button(item("Every save", "Version 1"), "Go back to it").click();
    await expectText(admin.getByRole("dialog"), /^-.*\*\.txt[^]*^\+.*\*\.csv/m);
    await look(admin, "version-restore");
    await submit(admin, "Go back", {});
    await expectText(item("Every save", "Version 3"), /Current[^]*ServeToken/);
    await look(admin, "versions");
    expect(demo.readFlow("acme")).toBe(first);

    await admin.request.delete(new URL("/api/flows/acme", demo.site.Link).href);
    await link(admin, "flowrun").click();
    await link(admin, "Audit log").click();
    await link(admin, "acme").first().click();
    await button(item("Every save", "Version 2"), "Go back to it").click();
    await submit(admin, "Go back", {});
    await expectText(item("Every save", "Version 4"), "Current");
    expect(demo.readFlow("acme")).toBe(second);
    await link(admin, "Editor").click();
    await button(admin, "Test run").click({ trial: true });
  });

  test("reads who did what, and turns the shared token off", async () => {
    await link(admin, "flowrun").click();
    await link(admin, "Audit log").click();
    await expectText(field(admin, "Audit log"), /restore-version[^]*kim@example\.com[^]*add-account[^]*set-secret/);
    await look(admin, "audit");
    await field(admin, "Who").fill("a-viewer");
    await admin.reload();
    await expectCount(link(admin, "sign-in"), 2);
    await admin.setViewportSize(phone);
    await look(admin, "audit-phone");
    await link(admin, "Accounts").click();
    await button(item("Tokens", "own token"), "Turn off").click();
    await submit(admin, "Sign in", { Name: "a-admin", Password: password });
    await expectText(item("Tokens", "own token"), "turned off");
    await look(admin, "accounts-phone");
  });
});
