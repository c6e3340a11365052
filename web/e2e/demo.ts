// Runs `flowrun demo --serve` and a browser for a test file. FLOWRUN names the binary, and CHROMIUM
// the browser if it is not on PATH.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { findIllegibleText } from "./legibility";

interface Site {
  Host: string;
  Port: number;
  User: string;
  Password: string;
  ServerDir: string;
  FlowDir: string;
  Link: string;
}

const quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

async function serve(binary: string, dataDir: string, flags: string[] = []) {
  const server = spawn(binary, ["demo", "--serve", "--json", "--listen", "127.0.0.1:0", "--data", dataDir, ...flags]);
  const exited = once(server, "exit");
  let log = "";
  server.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
  let site: Partial<Site> = {};
  for await (const line of createInterface(server.stdout)) {
    site = { ...site, ...(JSON.parse(line) as Partial<Site>) };
    if (site.Link) break;
  }
  if (!site.Link) throw new Error(`flowrun did not start: ${log}`);
  server.stdout.resume();
  const stop = async () => {
    server.kill("SIGKILL");
    await exited;
  };
  return { site: site as Site, stop };
}

/** Returns the flags that serve HTTPS, with a certificate that is made for the purpose. */
function certify(dir: string) {
  const [key, certificate] = [join(dir, "key.pem"), join(dir, "certificate.pem")];
  const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", certificate], { stdio: "pipe" });
  return ["--tls-key", key, "--tls-cert", certificate];
}

export async function startDemo({ https = false } = {}) {
  const binary = process.env.FLOWRUN;
  if (!binary) throw new Error("Set FLOWRUN to the binary to test, or run scripts/web.");
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: quiet });
  const dir = mkdtempSync(join(tmpdir(), "flowrun-e2e-"));
  const dataDir = join(dir, "data");
  const { site, stop } = await serve(binary, dataDir, https ? certify(dir) : []);
  const stops = [stop];
  const flowFile = (id: string) => join(site.FlowDir, `${id}.json`);
  const writeFlow = (id: string, text: string) => writeFileSync(flowFile(id), text);

  /** Script errors, breaches of the content policy, requests to anywhere else, and illegible text at any click. */
  const faults: string[] = [];
  const newPage = async () => {
    const page = await browser.newPage({ viewport: { width: 1600, height: 900 }, ignoreHTTPSErrors: https });
    page.setDefaultTimeout(30_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(site.Link).origin) faults.push(request.url());
    });
    await page.addInitScript(
      `addEventListener("click", () => (${String(findIllegibleText)})().forEach((fault) => console.error(fault)), true)`,
    );
    return page;
  };

  return {
    binary,
    dir,
    dataDir,
    site,
    faults,
    newPage,
    closePages: () => Promise.all(browser.contexts().map((context) => context.close())),
    flowFile,
    writeFlow,
    readFlow: (id: string) => readFileSync(flowFile(id), "utf8"),
    /** Opens a flow's editor in a new page, after writing its file if text is given. */
    async open(id: string, text?: string) {
      if (text !== undefined) writeFlow(id, text);
      const page = await newPage();
      await page.goto(site.Link);
      await page.getByRole("link", { name: id, exact: true }).click();
      await page.getByRole("button", { name: /No problems|\d+ (problem|warning)/ }).waitFor();
      return page;
    },
    /** Puts a file on the SFTP server, old enough to count as complete. */
    deliver(path: string, content: string) {
      const file = join(site.ServerDir, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      utimesSync(file, 1_700_000_000, 1_700_000_000);
    },
    /** Starts a second SFTP server, with a key of its own. */
    async startAnotherServer() {
      const other = await serve(binary, join(dir, "other"));
      stops.push(other.stop);
      return other.site;
    },
    async stop() {
      await browser.close();
      for (const stop of stops) await stop();
      rmSync(dir, { recursive: true });
    },
  };
}

export type Demo = Awaited<ReturnType<typeof startDemo>>;
