import { create } from "zustand";
import { answer, api } from "./client";
import type { FlowEvent, FlowStatus } from "./types";

interface Live {
  /** By id; undefined until the server has sent them. */
  flows?: Map<string, FlowStatus>;
  offline: boolean;
  /** Counts the changes that this page has made to the history. */
  edits: number;
  /** Goes up whenever the server is reached anew, as after its restart or a sign-in. */
  contacts: number;
}

export const useLive = create<Live>(() => ({ offline: false, edits: 0, contacts: 0 }));

export const useStatus = (id: string) => useLive((live) => live.flows?.get(id));

/** The status of a file's flow, or of its first instance. */
export const useFileStatus = (file: string) =>
  useLive((live) => live.flows?.get(file) ?? [...(live.flows?.values() ?? [])].find((flow) => flow.File === file));

export const useFlows = () => [...(useLive((live) => live.flows)?.values() ?? [])];

/** Has the history loaded again, after a change that no run has made. */
export const historyChanged = () => useLive.setState(({ edits }) => ({ edits: edits + 1 }));

/** Changes whenever a run of the flow starts or ends. For several flows, a run that found nothing does not count. */
export const useRunStamp = (id?: string) =>
  useLive(({ flows, edits }) => {
    const one = flows?.get(id ?? "");
    if (one) return `${edits}/${one.Run?.ID}/${one.LastRun?.ID}`;
    return [edits, ...[...(flows?.values() ?? [])].flatMap((flow) => [flow.LastFile, flow.LastFailure?.ID])].join();
  });

function apply(event: FlowEvent) {
  const flows = new Map(
    event.Kind === "Flows" ? event.Flows?.map((flow) => [flow.Id, flow]) : useLive.getState().flows,
  );
  if (event.Flow) flows.set(event.Flow.Id, event.Flow);
  if (event.Kind === "Removed") flows.delete(event.Id ?? "");
  useLive.setState(({ contacts }) => ({ flows, offline: false, contacts: contacts + Number(event.Kind === "Flows") }));
}

/**
 * Follows the server's events until the returned function is called. A hidden tab lets go of its
 * stream, since a browser opens only six connections to a server.
 */
export function followEvents(): () => void {
  let source: EventSource | undefined;
  let retry: number | undefined;
  const close = () => {
    clearTimeout(retry);
    source?.close();
  };
  const open = () => {
    close();
    if (document.hidden) return;
    source = new EventSource("/api/events");
    source.onmessage = (message: MessageEvent<string>) => apply(JSON.parse(message.data) as FlowEvent);
    source.onerror = () => {
      close();
      useLive.setState({ offline: true });
      retry = window.setTimeout(open, 2000);
      answer(api.GET("/api/server")).catch(() => undefined); // asks for the token if the session has ended
    };
  };
  open();
  document.addEventListener("visibilitychange", open);
  return () => {
    close();
    document.removeEventListener("visibilitychange", open);
  };
}
