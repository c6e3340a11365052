import createClient from "openapi-fetch";
import { expect, test, vi } from "vitest";
import type { FlowDocument } from "../api/types";
import { changeNode } from "../flow/edits";
import { catalog, nodeIn, sketch } from "../flow/fixtures";
import { remove } from "../flow/splicing";
import { redo, undo } from "../flow/undo";
import { createEditor, edit, isDirty, travel } from "./editor";
import { runNow } from "./running";
import { catchUp, clashesOf, rebase, save } from "./saving";

interface Body {
  Revision?: string;
  Earlier?: string;
  Flow: FlowDocument;
}

/** The server's side: one file, or none. */
const disk = { flow: undefined as FlowDocument | undefined, revision: 1, lastBody: {}, runs: [] as string[] };

async function serve(request: Request): Promise<Response> {
  const refuse = (status: number) => Response.json({ Error: "refused" }, { status });
  const url = new URL(request.url);
  if (url.pathname.endsWith("/run")) return Response.json({ Runs: disk.runs.push(url.search) });
  if (!disk.flow && request.method !== "POST") return refuse(404);
  if (request.method !== "GET") {
    const body = (await request.json()) as Body;
    if (disk.flow && body.Revision !== String(disk.revision)) return refuse(409);
    Object.assign(disk, { flow: body.Flow, revision: disk.revision + 1, lastBody: body });
  }
  return Response.json({ Id: "f", Revision: String(disk.revision), Flow: disk.flow, Status: { Problems: [] } });
}

vi.mock("../api/client", async (original) => ({
  ...(await original<object>()),
  api: createClient({ baseUrl: "http://localhost", fetch: (request) => serve(request) }),
}));

function open() {
  Object.assign(disk, { flow: sketch("read>csv csv>write"), revision: 1, runs: [] });
  const editor = createEditor({ id: "f@north", file: "f", catalog, secrets: [], flow: disk.flow, revision: "1" });
  const note = (id: string, note: string) =>
    edit(editor, (draft) => changeNode(draft, nodeIn(draft, id).key, { note }));
  return { editor, note };
}

function noteOnDisk(id: string, Note: string) {
  const Nodes = disk.flow?.Nodes.map((node) => (node.Id === id ? { ...node, Note } : node));
  Object.assign(disk, { flow: { ...disk.flow, Nodes }, revision: disk.revision + 1 });
}

const notesOnDisk = () => disk.flow?.Nodes.map((node) => node.Note ?? "-").join(" ");

test("undo and redo take back my own changes, and never one that was made on disk", async () => {
  const { editor, note } = open();
  note("read", "mine");
  await save(editor);
  noteOnDisk("write", "theirs");
  await catchUp(editor);
  expect(isDirty(editor.getState())).toBe(false);
  travel(editor, undo);
  await save(editor);
  expect(notesOnDisk()).toBe("- - theirs");
  travel(editor, redo);
  await save(editor);
  expect(notesOnDisk()).toBe("mine - theirs");
});

test("undo leaves a value that was changed again on disk", async () => {
  const { editor, note } = open();
  note("read", "mine");
  await save(editor);
  noteOnDisk("read", "theirs");
  await catchUp(editor);
  travel(editor, undo);
  await save(editor);
  expect(notesOnDisk()).toBe("theirs - -");
});

test("saving merges a change that the editor has not heard of", async () => {
  const { editor, note } = open();
  note("read", "mine");
  noteOnDisk("write", "theirs");
  expect(await save(editor)).toBe(true);
  expect(notesOnDisk()).toBe("mine - theirs");
  expect(isDirty(editor.getState())).toBe(false);
  expect(disk.flow?.Name).toBe("f");
});

test("a clash is saved only once it is settled, and undo brings back the side that I gave up", async () => {
  const { editor, note } = open();
  for (const id of ["read", "csv"]) note(id, "mine");
  for (const id of ["read", "csv", "write"]) noteOnDisk(id, "theirs");
  expect(await save(editor)).toBe(false);
  expect(notesOnDisk()).toBe("theirs theirs theirs");
  const theirs = editor.getState().conflict?.theirs;
  if (!theirs) throw new Error("There is no conflict.");
  const kept = clashesOf(editor.getState(), theirs).filter((clash) => clash.place === "read · Note");
  rebase(editor, theirs, new Set(kept.map((clash) => clash.key)));
  await save(editor);
  expect(notesOnDisk()).toBe("mine theirs theirs");
  travel(editor, undo);
  await save(editor);
  expect(notesOnDisk()).toBe("mine mine theirs");
});

test("after an undo, the server is told which revision has the node's comments", async () => {
  const { editor } = open();
  edit(editor, (draft) => remove(catalog, draft, new Set([nodeIn(draft, "write").key])));
  await save(editor);
  travel(editor, undo);
  await save(editor);
  expect(disk.lastBody).toMatchObject({ Revision: "2", Earlier: "1" });
});

test("a flow whose file has gone is saved again", async () => {
  const { editor, note } = open();
  note("read", "mine");
  disk.flow = undefined;
  await catchUp(editor);
  expect(await save(editor)).toBe(true);
  expect(disk.lastBody).toMatchObject({ Id: "f", From: { Id: "f", Revision: "1" } });
  expect(notesOnDisk()).toBe("mine - -");
});

test("a run tells the server of the save that came with it", async () => {
  const { editor, note } = open();
  note("read", "mine");
  await runNow(editor);
  await runNow(editor);
  expect(disk.runs).toEqual(["?saved=2", ""]);
});
