import type { NodeType } from "../api/types";
import { icons, sectionOf, takesUploads } from "./kinds";

export function TypeBadge({ type }: { type: NodeType | undefined }) {
  const section = sectionOf(type);
  const Icon = icons[takesUploads(type) ? "Upload" : section];
  return (
    <span className={`badge ${section}`}>
      <Icon />
    </span>
  );
}
