// Feeds for the tests of the console, set up behind the page's back.

import type { Page } from "playwright-core";
import type { Demo } from "./demo";

/** Calls the API as the owner of the server's token. */
export async function call(demo: Demo, method: string, path: string, body?: object) {
  const link = new URL(demo.site.Link);
  const headers = { Authorization: `Bearer ${link.searchParams.get("token")}`, "Content-Type": "application/json" };
  const response = await fetch(new URL(`/api/${path}`, link), { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
  return text;
}

export const run = (demo: Demo, id: string) => call(demo, "POST", `flows/${id}/run?wait`);

interface Feed {
  timer?: object;
  collect?: object;
  decode?: object;
  /** Further keys of the flow. */
  more?: object;
}

/** A flow that collects tables from the folder of its name, and writes their rows and their rejected rows. */
export function feed({ site }: Demo, id: string, { timer, collect, decode, more }: Feed = {}) {
  const server = { RemoteHost: site.Host, Port: site.Port, UserName: site.User, Password: "=Secrets.SftpPassword" };
  const source = { ...server, RemotePath: id, FileNamePattern: "*.csv", LocalFileGroup: `/${id}`, ...collect };
  const Nodes = [
    { Id: "timer", Type: "Timer", Settings: timer },
    { Id: "collect", Type: "CollectFiles", Settings: source },
    { Id: "read", Type: "ReadFile" },
    { Id: "csv", Type: "CsvDecoder", Settings: decode },
    { Id: "write", Type: "WriteRecords", Settings: { Path: `/out/${id}/%BASENAME%.jsonl` } },
  ];
  const Wires = Nodes.slice(1).map(({ Id }, index) => ({ From: Nodes[index]?.Id, To: Id }));
  if (decode) {
    Nodes.push({ Id: "rejects", Type: "WriteRecords", Settings: { Path: `/rejected/${id}/%BASENAME%.jsonl` } });
    Wires.push({ From: "csv.Rejected", To: "rejects" });
  }
  return { Name: id, Nodes, Wires, ...more };
}

/** Makes a feed, and switches it on. */
export async function addFeed(demo: Demo, id: string, settings?: Feed) {
  demo.deliver(`${id}/readme.txt`, "");
  await call(demo, "POST", "flows", { Id: id, Flow: feed(demo, id, settings) });
  await call(demo, "POST", `flows/${id}/resume`);
}

export async function visit(demo: Demo, address = "") {
  const page = await demo.newPage();
  page.on("dialog", (question) => void question.accept());
  await page.goto(demo.site.Link + address);
  return page;
}

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
export const rowOf = (page: Page, flow: string) => page.getByRole("row").filter({ has: link(page, flow) });

export const phone = { width: 375, height: 740 };
export const badTable = 'id\n"1\n';
