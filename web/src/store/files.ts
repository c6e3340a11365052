// Copying, renaming and deleting the files of flows.

import { answer, api, ofFlow } from "../api/client";
import { useLive } from "../api/live";
import type { FlowDocument } from "../api/types";
import { asObject, freeName, set } from "../flow/json";

/** The Name for a new flow: its file's, unless a flow that was renamed keeps its state under that. */
export function freeFlowName(id: string): string {
  const taken = [...(useLive.getState().flows?.values() ?? [])].map(({ Name }) => Name.replace(/@[^@]*$/, ""));
  return freeName(id, taken);
}

/** What a copy is made of: a flow, and the revision of the file whose comments it gets. */
export interface Original {
  flow: FlowDocument;
  revision: string;
}

/** Makes a paused flow that shares no state with its original. */
export function copyFlow(from: string, { flow, revision }: Original, to: string) {
  const instances = Object.entries(flow.Instances ?? {}).map(
    ([name, params]) => [name, set(asObject(params), "$Name", undefined)] as const,
  );
  const Flow = { ...flow, Name: freeFlowName(to), Instances: flow.Instances && Object.fromEntries(instances) };
  return answer(api.POST("/api/flows", { body: { Id: to, From: { Id: from, Revision: revision }, Flow } }));
}

export const renameFlow = (from: string, to: string) =>
  answer(api.POST("/api/flows/{id}/rename", { ...ofFlow(from), body: { Id: to } }));

export const deleteFlow = (id: string, revision: string) =>
  answer(api.DELETE("/api/flows/{id}", { params: { path: { id }, query: { revision } } }));

export const callersOf = (id: string) => answer(api.GET("/api/flows/{id}/callers", ofFlow(id)));
