// Keeps the draft and the flow's file in step.

import { answer, api, ofFlow, Refusal } from "../api/client";
import type { FlowFile } from "../api/types";
import { isSame, readDraft, writeDraft, type Draft } from "../flow/draft";
import { parseJson } from "../flow/json";
import { placed } from "../flow/layout";
import { merge } from "../flow/merge";
import { record, rewrite } from "../flow/undo";
import { toast } from "../ui/toast";
import { isDirty, setLine, type Editor, type EditorState, type Saved } from "./editor";
import { isAsTested } from "./testRun";

const asFile = (text: string) => parseJson(text) as FlowFile;

export const loadFile = (id: string) =>
  answer(api.GET("/api/flows/{id}", { ...ofFlow(id), parseAs: "text" })).then(asFile);

const isRefusal = (error: unknown, status: number) => error instanceof Refusal && error.status === status;

function readSaved({ catalog, file }: EditorState, { Flow, Revision: revision }: FlowFile, ...earlier: Draft[]): Saved {
  if (!Flow) throw new Error(`${file}.json has a mistake that only a text editor can mend.`);
  return { draft: { ...placed(catalog, readDraft(Flow, ...earlier)), revision }, revision };
}

/** Writes the draft to its file or, if that has gone, to a new one of the same name. */
async function write({ file, line, saved }: EditorState): Promise<FlowFile> {
  const Flow = writeDraft(line.present, saved.draft);
  // With a Name, the flow keeps its state when someone renames the file.
  if (!Flow.Name?.trim()) Flow.Name = file.replace(/\.jsonc$/, "");
  const Revision = saved.revision;
  const Earlier = line.present.revision === Revision ? undefined : line.present.revision;
  try {
    const body = { Revision, Earlier, Flow };
    return asFile(await answer(api.PUT("/api/flows/{id}", { ...ofFlow(file), body, parseAs: "text" })));
  } catch (error) {
    if (!isRefusal(error, 404)) throw error;
    const body = { Id: file, From: { Id: file, Revision }, Flow };
    const created = asFile(await answer(api.POST("/api/flows", { body, parseAs: "text" })));
    toast("info", `${file}.json is back in the flow folder. It stays paused until you switch it on.`);
    return created;
  }
}

async function writeOnce(editor: Editor) {
  const before = editor.getState();
  const saved = readSaved(before, await write(before), before.line.present);
  // The answer takes the draft's place, so that a password which was typed is gone from the page.
  const now = editor.getState();
  const present = now.line.present === before.line.present ? saved.draft : now.line.present;
  // A test run holds for the answer too, although that has a Name and names secrets.
  const tested = now.tested && isAsTested(now) ? { ...now.tested, draft: present } : now.tested;
  setLine(editor, { ...now.line, present, topic: undefined }, { saved, tested, conflict: undefined });
}

/** Saves the draft, together with what someone else has changed meanwhile. Reports false if the two clash. */
export async function save(editor: Editor): Promise<boolean> {
  if (editor.getState().saving) return false;
  editor.setState({ saving: true });
  try {
    for (;;) {
      const { file, saved } = editor.getState();
      try {
        await writeOnce(editor);
        return true;
      } catch (error) {
        const now = isRefusal(error, 409) ? await loadFile(file) : undefined;
        if (!now || now.Revision === saved.revision) throw error;
        if (!takeIn(editor, now, true)) return false;
      }
    }
  } finally {
    editor.setState({ saving: false });
  }
}

/** Saves the draft if it has changed, and reports whether the file now has it. */
export const saveChanges = async (editor: Editor) => !isDirty(editor.getState()) || save(editor);

export const clashesOf = ({ saved, line }: Pick<EditorState, "saved" | "line">, theirs: Saved) =>
  merge(saved.draft, line.present, theirs.draft).clashes;

/**
 * Makes someone else's version the base of the draft, and of every step of undo, so that no undo takes their
 * change back. Giving up my side of a clash is a step of its own.
 */
export function rebase(editor: Editor, theirs: Saved, keepMine: ReadonlySet<string> = new Set()) {
  const state = editor.getState();
  const base = state.saved.draft;
  const clashing = new Set(clashesOf(state, theirs).map((clash) => clash.key));
  const merged = (draft: Draft, keep: ReadonlySet<string>) =>
    isSame(draft, base) ? theirs.draft : merge(base, draft, theirs.draft, keep).draft;
  const line = rewrite(state.line, (draft) => merged(draft, clashing), isSame);
  const settled = merged(state.line.present, keepMine);
  setLine(editor, isSame(settled, line.present) ? line : record(line, settled), { saved: theirs, conflict: undefined });
}

/** Merges the file as it now is into the draft, and reports whether that went without a clash. */
function takeIn(editor: Editor, file: FlowFile, asking: boolean): boolean {
  const state = editor.getState();
  const theirs = readSaved(state, file, state.line.present, state.saved.draft);
  if (clashesOf(state, theirs).length > 0) {
    editor.setState({ conflict: { theirs, asking } });
    return false;
  }
  if (isDirty(state)) toast("info", `Someone else has changed ${state.file}.json. Your draft now has both changes.`);
  rebase(editor, theirs);
  return true;
}

/** Follows a change that someone else has made. */
export async function catchUp(editor: Editor) {
  const { file: id, saved } = editor.getState();
  const file = await loadFile(id).catch((error: unknown) => {
    if (!isRefusal(error, 404)) throw error; // a banner tells of a file that has gone
  });
  const now = editor.getState();
  if (!file || now.saving || now.saved !== saved) return;
  if (file.Revision === saved.revision) editor.setState({ conflict: undefined });
  else takeIn(editor, file, now.conflict?.asking ?? false);
}
