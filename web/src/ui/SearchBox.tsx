import { Search } from "lucide-react";
import type { ComponentProps } from "react";

type Props = { label: string; onText: (text: string) => void } & ComponentProps<"input">;

export function SearchBox({ label, onText, ...rest }: Props) {
  return (
    <div className="search">
      <Search />
      <input type="search" aria-label={label} placeholder={label} onChange={(e) => onText(e.target.value)} {...rest} />
    </div>
  );
}
