// Chromium, with pages that are watched for faults. CHROMIUM names the program if it is not on PATH.

import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { findIllegibleText } from "./legibility";

const quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

/** Starts a browser whose pages may make requests only to the servers of these links. */
export async function startBrowser(...links: string[]) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: quiet });
  const origins = links.map((link) => new URL(link).origin);

  /** Script errors, breaches of the content policy, requests to anywhere else, and illegible text at any click. */
  const faults: string[] = [];
  const newPage = async () => {
    const page = await browser.newPage({ viewport: { width: 1600, height: 900 }, ignoreHTTPSErrors: true });
    page.setDefaultTimeout(30_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (!origins.includes(new URL(request.url()).origin)) faults.push(request.url());
    });
    await page.addInitScript(
      `addEventListener("click", () => (${String(findIllegibleText)})().forEach((fault) => console.error(fault)), true)`,
    );
    return page;
  };
  return { browser, faults, newPage };
}
