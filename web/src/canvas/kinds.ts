// Sorts node types into the palette's sections by their pins, so that a custom node finds its place.

import { Clock, Download, FileOutput, Files, Funnel, Table2, Upload, Zap, type LucideIcon } from "lucide-react";
import type { NodeType } from "../api/types";
import { carries, declaredOutlets, inletOf } from "../flow/catalog";

export const sections = ["Triggers", "Sources", "Files", "Decoders", "Rows", "Writers", "Actions"] as const;

type Section = (typeof sections)[number];

export function sectionOf(type: NodeType | undefined): Section {
  const inlet = inletOf(type);
  if (type?.Role === "trigger") return "Triggers";
  if (!inlet || carries(inlet) === "anything") {
    return declaredOutlets(type).some((pin) => ["FileInfo", "Records"].includes(pin.Types.join()))
      ? "Sources"
      : "Actions";
  }
  const gives = declaredOutlets(type).flatMap((pin) => pin.Types);
  if (gives.includes("Records")) return inlet.Types.includes("Records") ? "Rows" : "Decoders";
  if (gives.includes("FileStream")) return "Files";
  return inlet.Types.includes("FileList") ? "Actions" : "Writers";
}

export const takesUploads = (type: NodeType | undefined) => type?.Name === "Upload";

export const icons: Record<Section | "Upload", LucideIcon> = {
  Triggers: Clock,
  Upload,
  Sources: Download,
  Files,
  Decoders: Table2,
  Rows: Funnel,
  Writers: FileOutput,
  Actions: Zap,
};
