import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

const icons = { error: CircleAlert, warning: TriangleAlert, success: CircleCheck, info: Info };

export type Tone = keyof typeof icons;

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  const Icon = icons[tone];
  return (
    <div className={`notice ${tone}`}>
      <Icon aria-label={tone} />
      <div>{children}</div>
    </div>
  );
}
