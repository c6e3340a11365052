import { useEffect, useState } from "react";
import { messageOf } from "./client";

interface Loaded<T> {
  value?: T;
  error?: string;
}

/** Calls load, and again when it or the stamp changes. The last value stays until the next arrives. */
export function useLoaded<T>(load: (signal: AbortSignal) => Promise<T>, stamp?: unknown): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  useEffect(() => {
    const control = new AbortController();
    const settle = (result: Loaded<T>) => {
      if (!control.signal.aborted) setLoaded(result);
    };
    load(control.signal).then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error: messageOf(error) }),
    );
    return () => control.abort();
  }, [load, stamp]);
  return loaded;
}
