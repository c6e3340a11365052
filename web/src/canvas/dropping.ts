import type { DragEvent } from "react";
import { toast } from "../ui/toast";

/** The format in which the palette drags a node type's name. */
export const nodeTypeFormat = "application/x-flowrun-node";

export const carriesFiles = (event: DragEvent) => event.dataTransfer.types.includes("Files");

export function droppedFile(event: DragEvent): File | undefined {
  const { files } = event.dataTransfer;
  if (files.length <= 1) return files[0];
  toast("warning", "Drop one file at a time.");
  return undefined;
}
