// The state of one open flow, and the functions that change it.

import { createContext, use } from "react";
import { createStore, useStore, type StoreApi } from "zustand";
import type { Catalog, Problem, Sample, TestResult, Validation } from "../api/types";
import { isSame, readDraft, wireKey, writeLogic, type Draft, type FlowNode } from "../flow/draft";
import { same } from "../flow/json";
import { placed } from "../flow/layout";
import { begin, record, type Timeline } from "../flow/undo";

/** The flow's file at one of its revisions. */
export interface Saved {
  draft: Draft;
  revision: string;
}

export interface EditorState {
  id: string;
  /** The id of the flow's file, which for an instance is not its own. */
  file: string;
  catalog: Catalog;
  secrets: string[];
  line: Timeline<Draft>;
  saved: Saved;
  saving: boolean;
  /** Someone else's version, which clashes with unsaved work, and whether the user is being asked to settle that. */
  conflict?: { theirs: Saved; asking: boolean };
  /** The keys of the selected nodes and wires. */
  selection: ReadonlySet<string>;
  checked?: { draft: Draft; result: Validation };
  /** The last test run, with the faults that it found in nodes. */
  tested?: { draft: Draft; result: TestResult; faults: Problem[] };
  testing?: AbortController;
  includeTaken: boolean;
  sample?: Sample;
  /** A file that was given to an Upload node, until the user says what to do with it. */
  offered?: { node: FlowNode; file: File };
  dock?: "problems" | "test";
  showsFlowSettings: boolean;
}

export type Editor = StoreApi<EditorState>;

type Opening = Pick<EditorState, "id" | "file" | "catalog" | "secrets"> & { flow: unknown; revision: string };

export function createEditor({ flow, revision, ...rest }: Opening): Editor {
  const draft = { ...placed(rest.catalog, readDraft(flow)), revision };
  return createStore<EditorState>(() => ({
    ...rest,
    line: begin(draft),
    saved: { draft, revision },
    saving: false,
    selection: new Set(),
    includeTaken: true,
    showsFlowSettings: false,
  }));
}

export const EditorContext = createContext<Editor | undefined>(undefined);

export function useEditor(): Editor {
  const editor = use(EditorContext);
  if (!editor) throw new Error("useEditor needs an EditorContext");
  return editor;
}

export const useEditorState = <T>(pick: (state: EditorState) => T) => useStore(useEditor(), pick);
export const useDraft = () => useEditorState((state) => state.line.present);
export const useCatalog = () => useEditorState((state) => state.catalog);

/** Sets the draft and its steps of undo. What the draft no longer has leaves the selection. */
export function setLine(editor: Editor, line: Timeline<Draft>, more?: Partial<EditorState>) {
  const { selection } = editor.getState();
  const keys = [...line.present.nodes.map((node) => node.key), ...line.present.wires.map(wireKey)];
  const left = new Set(keys.filter((key) => selection.has(key)));
  editor.setState({ ...more, line, selection: left.size === selection.size ? selection : left });
}

/** Takes a step of undo or redo. */
export const travel = (editor: Editor, step: (line: Timeline<Draft>) => Timeline<Draft>) =>
  setLine(editor, step(editor.getState().line));

/** Changes the draft as part of the last step of undo. */
export function amend(editor: Editor, change: (draft: Draft) => Draft) {
  const { line } = editor.getState();
  setLine(editor, { ...line, present: change(line.present) });
}

/** Changes the draft, as one step of undo or as part of the last step with the same topic. */
export function edit(editor: Editor, change: (draft: Draft) => Draft, topic?: string) {
  const { line } = editor.getState();
  setLine(editor, record(line, change(line.present), topic));
}

export function select(editor: Editor, keys: Iterable<string>) {
  const selection = new Set(keys);
  editor.setState((state) => ({ selection, showsFlowSettings: state.showsFlowSettings && selection.size === 0 }));
}

export const isDirty = ({ line, saved }: EditorState) => !isSame(line.present, saved.draft);

export const selectedNode = ({ line, selection }: EditorState) =>
  selection.size === 1 ? line.present.nodes.find((node) => selection.has(node.key)) : undefined;

/** The part of a request that gives the draft. */
export function draftBody(editor: Editor) {
  const { id, line } = editor.getState();
  return { Id: id, Flow: writeLogic(line.present) };
}

/** What the engine finds wrong with a node, and what the test run did until the node's settings change. */
export function problemsOf({ checked, tested }: EditorState, node: FlowNode): Problem[] {
  const asTested = tested?.draft.nodes.some(({ key, settings }) => key === node.key && settings === node.settings);
  const problems = [...(checked?.result.Problems ?? []), ...(tested && asTested ? tested.faults : [])];
  return problems.filter((problem) => same(problem.Node ?? "", node.id));
}
