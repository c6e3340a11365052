// What became of a source file, as far as the history knows.

import type { FileTrail } from "../api/types";

const isUpload = ({ File }: FileTrail) => File.URL.startsWith("upload:");

/** Whether the source has since given another file under this name. A replay is no such file. */
const isSuperseded = ({ File, Others }: FileTrail) =>
  Others.some((other) => !other.Replays && (other.Run > File.Run || (other.Run === File.Run && other.Seq > File.Seq)));

/** Whether a run could find this very file at its source. */
export const isAtSource = (trail: FileTrail) =>
  !isUpload(trail) &&
  !isSuperseded(trail) &&
  [undefined, "given up"].includes(trail.File.Removal) &&
  !trail.File.Replays;

export function whereaboutsOf(trail: FileTrail): string {
  const { Removal, MovedTo, Replays, Error } = trail.File;
  if (Replays) return "It was replayed from its original. The source was not touched.";
  if (isUpload(trail)) return "It was uploaded, and an upload is not kept.";
  const done = MovedTo ? `moved to ${MovedTo}` : "deleted";
  switch (Removal) {
    case "done":
      return `It was ${done} at the source.`;
    case "pending":
      return `It is still at the source, and is to be ${MovedTo ? done : "removed"}.`;
    case "given up":
      return "It was left at the source, since its removal was given up.";
    case "replaced":
    case "unknown":
      return "Another file took its name at the source, and that one was left alone.";
  }
  if (isSuperseded(trail)) return "A later run met a file under this name at the source.";
  if (Error && MovedTo) return `It was ${done} at the source.`;
  return `It was left at the source${MovedTo ? `, with a copy at ${MovedTo}` : ""}.`;
}
