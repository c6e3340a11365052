// Runs `flowrun demo --serve` and a browser for a test file. FLOWRUN names the binary.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeEach, expect } from "vitest";
import { startBrowser } from "./browser";

interface Site {
  Host: string;
  Port: number;
  User: string;
  Password: string;
  ServerDir: string;
  FlowDir: string;
  Link: string;
}

const demoCommand = ["demo", "--serve", "--listen", "127.0.0.1:0"];

async function serve(binary: string, dataDir: string, command = demoCommand) {
  const server = spawn(binary, [...command, "--json", "--data", dataDir]);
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

interface Options {
  https?: boolean;
  /** The links of other servers that the pages may visit. */
  elsewhere?: string[];
}

/**
 * Starts a demo for the tests of one file. Each test must cause no fault, and the pages that it has opened are
 * closed after it.
 */
export async function startDemo({ https = false, elsewhere = [] }: Options = {}) {
  const binary = process.env.FLOWRUN;
  if (!binary) throw new Error("Set FLOWRUN to the binary to test, or run scripts/web.");
  const dir = mkdtempSync(join(tmpdir(), "flowrun-e2e-"));
  const dataDir = join(dir, "data");
  const flags = https ? certify(dir) : [];
  const { site, stop } = await serve(binary, dataDir, [...demoCommand, ...flags]);
  const stops = [stop];
  const { browser, faults, newPage } = await startBrowser(site.Link, ...elsewhere);
  const flowFile = (id: string) => join(site.FlowDir, `${id}.json`);
  const writeFlow = (id: string, text: string) => {
    writeFileSync(join(dir, "draft"), text);
    renameSync(join(dir, "draft"), flowFile(id)); // so that the server never reads half of it
  };

  beforeEach(() => {
    const earlier = browser.contexts();
    return async () => {
      for (const context of browser.contexts()) if (!earlier.includes(context)) await context.close();
      expect(faults.splice(0)).toEqual([]);
    };
  });
  afterAll(async () => {
    await browser.close();
    for (const stop of stops) await stop();
    rmSync(dir, { recursive: true });
  });

  return {
    binary,
    dir,
    dataDir,
    site,
    faults,
    newPage,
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
    /** Kills the demo, and serves its flows again at its address, without the SFTP server. */
    async restart() {
      for (const stop of stops.splice(0)) await stop();
      const next = await serve(binary, dataDir, ["serve", site.FlowDir, "--listen", new URL(site.Link).host, ...flags]);
      stops.push(next.stop);
      Object.assign(site, next.site);
    },
  };
}

export type Demo = Awaited<ReturnType<typeof startDemo>>;
