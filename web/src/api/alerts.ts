import { create } from "zustand";
import { answer, api } from "./client";
import type { Alert } from "./types";

/** The open alerts, newest first; undefined until the server has sent them. */
export const useAlerts = create<{ open?: Alert[] }>(() => ({}));

export async function loadAlerts() {
  const open = await answer(api.GET("/api/alerts"));
  if (JSON.stringify(open) !== JSON.stringify(useAlerts.getState().open)) useAlerts.setState({ open });
}

/** Keeps the alerts current until the returned function is called. Any process may change them, so no event tells. */
export function followAlerts(): () => void {
  const load = () => {
    if (!document.hidden) loadAlerts().catch(() => undefined); // the banner tells of a server that is down
  };
  load();
  const timer = setInterval(load, 2000);
  return () => clearInterval(timer);
}
