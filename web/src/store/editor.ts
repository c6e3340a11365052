// The state of one open flow, and the functions that change it.

import { createContext, use } from "react";
import { createStore, useStore, type StoreApi } from "zustand";
import type { Catalog, Problem, Sample, TestResult, Validation } from "../api/types";
import { readDraft, writeDraft, writeLogic, type Draft, type FlowNode } from "../flow/draft";
import { same } from "../flow/json";
import { placed } from "../flow/layout";
import { begin, record, type Timeline } from "../flow/undo";

export interface EditorState {
  id: string;
  catalog: Catalog;
  secrets: string[];
  line: Timeline<Draft>;
  saved: { draft: Draft; revision: string };
  saving: boolean;
  /** The file has changed under unsaved work; "refused" once that has stopped a save. */
  conflict?: "noticed" | "refused";
  /** The keys of the selected nodes and wires. */
  selection: ReadonlySet<string>;
  checked?: { draft: Draft; result: Validation };
  tested?: { draft: Draft; result: TestResult };
  testing?: AbortController;
  includeTaken: boolean;
  sample?: Sample;
  /** A file that was given to an Upload node, until the user says what to do with it. */
  offered?: { node: FlowNode; file: File };
  dock?: "problems" | "test";
  showsFlowSettings: boolean;
}

export type Editor = StoreApi<EditorState>;

type Opening = Pick<EditorState, "id" | "catalog" | "secrets"> & { flow: unknown; revision: string };

export function createEditor({ flow, revision, ...rest }: Opening): Editor {
  const draft = placed(rest.catalog, readDraft(flow));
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

/** Changes the draft, as one step of undo or as part of the last step with the same topic. */
export function edit(editor: Editor, change: (draft: Draft) => Draft, topic?: string) {
  editor.setState(({ line }) => ({ line: record(line, change(line.present), topic) }));
}

export function select(editor: Editor, keys: Iterable<string>) {
  const selection = new Set(keys);
  editor.setState((state) => ({ selection, showsFlowSettings: state.showsFlowSettings && selection.size === 0 }));
}

export const isDirty = ({ line, saved }: EditorState) =>
  line.present !== saved.draft && JSON.stringify(writeDraft(line.present)) !== JSON.stringify(writeDraft(saved.draft));

export const selectedNode = ({ line, selection }: EditorState) =>
  selection.size === 1 ? line.present.nodes.find((node) => selection.has(node.key)) : undefined;

/** The part of a request that gives the draft. */
export function draftBody(editor: Editor) {
  const { id, line } = editor.getState();
  return { Id: id, Flow: writeLogic(line.present) };
}

export const problemsOf = (state: EditorState, node: FlowNode): Problem[] =>
  state.checked?.result.Problems.filter((problem) => same(problem.Node ?? "", node.id)) ?? [];
