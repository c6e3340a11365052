import { useEffect, useState } from "react";
import { messageOf, Refusal } from "./client";
import { useLive } from "./live";

interface Loaded<T> {
  value?: T;
  error?: string;
}

/** Whether a request failed only because the server was away, or wanted a sign-in. */
const mayPass = (error: unknown) => !(error instanceof Refusal) || error.status === 401 || error.status >= 502;

/**
 * Calls load, and again when it or the stamp changes, or when a server that was away is back. The last value stays
 * until the next arrives.
 */
export function useLoaded<T>(load: (signal: AbortSignal) => Promise<T>, stamp?: unknown): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const [tries, setTries] = useState(0);
  useEffect(() => {
    const control = new AbortController();
    const { contacts } = useLive.getState();
    let failed = false;
    const retryIfBack = () => {
      if (failed && useLive.getState().contacts !== contacts) setTries(tries + 1);
    };
    control.signal.onabort = useLive.subscribe(retryIfBack);
    const settle = (result: Loaded<T>) => {
      if (!control.signal.aborted) setLoaded(result);
    };
    load(control.signal).then(
      (value) => settle({ value }),
      (error: unknown) => {
        settle({ error: messageOf(error) });
        failed = !control.signal.aborted && mayPass(error);
        retryIfBack();
      },
    );
    return () => control.abort();
  }, [load, stamp, tries]);
  return loaded;
}
