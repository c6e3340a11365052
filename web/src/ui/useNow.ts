import { useSyncExternalStore } from "react";

const step = 10_000;

function everyStep(tick: () => void) {
  const timer = setInterval(tick, step);
  return () => clearInterval(timer);
}

/** The time, roughly, for texts such as "5 min ago". */
export const useNow = () => useSyncExternalStore(everyStep, () => Math.floor(Date.now() / step) * step);
