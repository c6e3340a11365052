// How the address names the open file.

import type { FileRecord } from "../api/types";
import type { Query } from "../route";

/** Without a Run and a Seq, it means the flow's latest file of that name. */
export type FileAddress = Pick<FileRecord, "Flow" | "Name"> & Partial<Pick<FileRecord, "Run" | "Seq">>;

export const fileQuery = (file?: FileAddress): Query => ({
  file: file?.Name,
  of: file?.Flow,
  at: file?.Run && `${file.Run}.${file.Seq}`,
});

export function fileIn({ file: Name, of: Flow, at }: Query): FileAddress | undefined {
  const [Run, seq] = at?.split(".") ?? [];
  return Name && Flow ? { Flow, Name, Run, Seq: Number(seq ?? 0) } : undefined;
}

/** The last part of a URL, as people spell it. */
export function fileName(url: string) {
  const name = url.slice(url.lastIndexOf("/") + 1);
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

export const ofFile = (file: FileRecord) => ({ id: file.Flow, run: file.Run, seq: file.Seq });
