import { Ellipsis, type LucideIcon } from "lucide-react";
import { useId, useState, type CSSProperties, type MouseEvent } from "react";
import { IconButton } from "./IconButton";

export interface MenuItem {
  icon: LucideIcon;
  label: string;
  onChoose: () => void;
}

/** Beside its button, and towards the middle of the window, where there is room. */
function placeBeside({ top, right, bottom, left }: DOMRect): CSSProperties {
  const { clientWidth: width, clientHeight: height } = document.documentElement;
  return {
    ...(top < height / 2 ? { top: bottom } : { bottom: height - top }),
    ...(left < width / 2 ? { left } : { right: width - right }),
  };
}

/** A button that opens a short list of actions. */
export function Menu({ label, items }: { label: string; items: MenuItem[] }) {
  const id = useId();
  const [place, setPlace] = useState<CSSProperties>();
  const onOpen = (event: MouseEvent) => setPlace(placeBeside(event.currentTarget.getBoundingClientRect()));
  return (
    <>
      <IconButton icon={Ellipsis} label={label} popoverTarget={id} onClick={onOpen} />
      <div id={id} popover="auto" className="menu" style={place}>
        {place &&
          items.map(({ icon: Icon, label, onChoose }) => (
            <button key={label} popoverTarget={id} popoverTargetAction="hide" onClick={onChoose}>
              <Icon /> {label}
            </button>
          ))}
      </div>
    </>
  );
}
