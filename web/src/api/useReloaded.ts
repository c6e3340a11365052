import { useState } from "react";
import { useLoaded } from "./useLoaded";

/** Is useLoaded for something that the page itself changes: it loads again after each change. */
export function useReloaded<T>(load: (signal: AbortSignal) => Promise<T>, stamp?: string) {
  const [changes, setChanges] = useState(0);
  const reload = () => setChanges((before) => before + 1);
  return { ...useLoaded(load, `${stamp}/${changes}`), reload };
}
