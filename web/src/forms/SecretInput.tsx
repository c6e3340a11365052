import { X } from "lucide-react";
import { asText } from "../flow/json";
import { IconButton } from "../ui/IconButton";
import type { ControlProps } from "./Control";
import { isKept } from "./values";

/** A password can be typed and replaced, but never read back. */
export function SecretInput({ value, inherited, onChange, attributes }: Omit<ControlProps, "setting">) {
  const kept = isKept(value);
  return (
    <div className="row">
      <input
        {...attributes}
        type="password"
        autoComplete="new-password"
        placeholder={kept ? "Saved. Type to replace." : inherited === undefined ? "" : "From the connection"}
        value={kept ? "" : asText(value).replace(/^==/, "=")}
        onChange={(event) => onChange(event.target.value.replace(/^=/, "==") || undefined)}
      />
      {kept && <IconButton icon={X} label="Remove the saved value" onClick={() => onChange(undefined)} />}
    </div>
  );
}
