import { X } from "lucide-react";
import { useEffect } from "react";
import { IconButton } from "./IconButton";
import { Notice } from "./Notice";
import { useToast } from "./toast";

const dismiss = () => useToast.setState(undefined, true);

export function Toasts() {
  const shown = useToast();
  useEffect(() => {
    if (!shown) return undefined;
    const timer = setTimeout(dismiss, shown.tone === "success" ? 4000 : 12_000);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div className="toasts" aria-live="polite">
      {shown && (
        <div className="toast">
          <Notice tone={shown.tone}>{shown.text}</Notice>
          <IconButton icon={X} label="Dismiss" onClick={dismiss} />
        </div>
      )}
    </div>
  );
}
