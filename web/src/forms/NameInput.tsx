import { useState, type KeyboardEvent } from "react";
import { Notice } from "../ui/Notice";
import { TextInput } from "./TextInput";

interface Props {
  label: string;
  name: string;
  /** The pin whose columns are offered as names. */
  columnsOf?: string;
  refusal: (wish: string) => string | undefined;
  onRename: (name: string) => void;
}

/** A name that others refer to. It takes effect when the field is left, and only if it is valid. */
export function NameInput({ label, name, columnsOf, refusal, onRename }: Props) {
  const [typed, setTyped] = useState<string>();
  const reason = typed === undefined ? undefined : refusal(typed.trim());
  const finish = () => {
    if (typed !== undefined && !reason && typed.trim() !== name) onRename(typed.trim());
    setTyped(undefined);
  };
  const attributes = {
    "aria-label": label,
    "aria-invalid": reason !== undefined,
    onBlur: finish,
    onKeyDown: (event: KeyboardEvent) => event.key === "Enter" && !reason && finish(),
  };
  return (
    <div className="collection">
      {columnsOf ? (
        <TextInput {...attributes} mode="text" columnsOf={columnsOf} text={typed ?? name} onText={setTyped} />
      ) : (
        <input
          {...attributes}
          spellCheck={false}
          value={typed ?? name}
          onChange={(event) => setTyped(event.target.value)}
        />
      )}
      {reason && <Notice tone="error">{reason}</Notice>}
    </div>
  );
}
