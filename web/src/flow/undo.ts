const depth = 200;

export interface Timeline<T> {
  past: T[];
  present: T;
  future: T[];
  /** Changes that follow each other under one topic, such as typing in a field, are undone together. */
  topic?: string;
}

export const begin = <T>(present: T): Timeline<T> => ({ past: [], present, future: [] });

export function record<T>(line: Timeline<T>, present: T, topic?: string): Timeline<T> {
  if (present === line.present) return line;
  const continues = topic !== undefined && topic === line.topic;
  return { past: continues ? line.past : [...line.past.slice(-depth), line.present], present, future: [], topic };
}

export function undo<T>(line: Timeline<T>): Timeline<T> {
  const present = line.past.at(-1);
  return present ? { past: line.past.slice(0, -1), present, future: [line.present, ...line.future] } : line;
}

export function redo<T>(line: Timeline<T>): Timeline<T> {
  const [present, ...future] = line.future;
  return present ? { past: [...line.past, line.present], present, future } : line;
}

/** Changes every step. One that no longer differs from its neighbour is dropped. */
export function rewrite<T>(line: Timeline<T>, change: (step: T) => T, isSame: (a: T, b: T) => boolean): Timeline<T> {
  const present = change(line.present);
  const awayFromPresent = (steps: T[]) =>
    steps.map(change).filter((step, index, all) => !isSame(step, all[index - 1] ?? present));
  return { past: awayFromPresent(line.past.toReversed()).reverse(), present, future: awayFromPresent(line.future) };
}
