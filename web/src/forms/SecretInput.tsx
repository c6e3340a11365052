import { Eye, EyeOff, X } from "lucide-react";
import { useState, type ComponentProps } from "react";
import { asText } from "../flow/json";
import { IconButton } from "../ui/IconButton";
import type { ControlProps } from "./Control";
import { linesInWords, pastingLines } from "./lines";
import { asPassword, isKept } from "./values";

type Props = Omit<ControlProps, "setting"> & Pick<ComponentProps<"input">, "autoFocus">;

/** A password can be typed and replaced. Once it is saved, it cannot be read back. */
export function SecretInput({ value, inherited, onChange, attributes, autoFocus }: Props) {
  const [visible, setVisible] = useState(false);
  const kept = isKept(value);
  const text = kept ? "" : asText(value).replace(/^==/, "=");
  const present = kept ? "Saved" : linesInWords(text);
  return (
    <div className="row">
      <input
        {...attributes}
        type={visible ? "text" : "password"}
        autoComplete="new-password"
        autoFocus={autoFocus}
        spellCheck={false}
        placeholder={present ? `${present}. Type to replace.` : inherited === undefined ? "" : "From the connection"}
        value={present ? "" : text}
        onPaste={pastingLines((pasted) => onChange(asPassword(pasted)))}
        onChange={(event) => onChange(asPassword(event.target.value))}
      />
      {present && <IconButton icon={X} label="Remove the value" onClick={() => onChange(undefined)} />}
      {!present && text !== "" && (
        <IconButton
          icon={visible ? EyeOff : Eye}
          label={visible ? "Hide" : "Show"}
          onClick={() => setVisible(!visible)}
        />
      )}
    </div>
  );
}
