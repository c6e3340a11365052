import { useState } from "react";
import { Notice } from "../ui/Notice";

interface Props {
  label: string;
  name: string;
  refusal: (wish: string) => string | undefined;
  onRename: (name: string) => void;
}

/** A name that others refer to. It takes effect when the field is left, and only if it is valid. */
export function NameInput({ label, name, refusal, onRename }: Props) {
  const [typed, setTyped] = useState<string>();
  const reason = typed === undefined ? undefined : refusal(typed.trim());
  const finish = () => {
    if (typed !== undefined && !reason && typed.trim() !== name) onRename(typed.trim());
    setTyped(undefined);
  };
  return (
    <div className="collection">
      <input
        aria-label={label}
        aria-invalid={reason !== undefined}
        spellCheck={false}
        value={typed ?? name}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={finish}
        onKeyDown={(event) => event.key === "Enter" && !reason && finish()}
      />
      {reason && <Notice tone="error">{reason}</Notice>}
    </div>
  );
}
