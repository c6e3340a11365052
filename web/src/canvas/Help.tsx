import { Fragment } from "react";
import { valueNames } from "../flow/catalog";
import { Dialog } from "../ui/Dialog";

const mod = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";

const keys: [string[], string][] = [
  [["/"], "Find a node to add behind the selected one, or into the selected wire"],
  [["Tab", "Enter"], "Go to a node or a wire, and select it"],
  [["←", "↑", "→", "↓"], "Move the selected nodes"],
  [["Shift drag", `${mod} A`], "Select several, or all"],
  [[`${mod} C`, `${mod} X`, `${mod} V`], "Copy, cut and paste, also between flows"],
  [[`${mod} D`, "Delete"], "Duplicate, delete"],
  [[`${mod} Z`, `${mod} Y`], "Undo, redo"],
  [[`${mod} Enter`], "Test run"],
  [[`${mod} S`], "Save"],
];

export function Help({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keys and colours" onClose={onClose}>
      <dl className="keys">
        {keys.map(([presses, effect]) => (
          <Fragment key={effect}>
            <dt>
              {presses.map((press) => (
                <kbd key={press}>{press}</kbd>
              ))}
            </dt>
            <dd>{effect}</dd>
          </Fragment>
        ))}
      </dl>
      <h3>A wire carries</h3>
      <div className="legend">
        {Object.entries(valueNames).map(([type, name]) => (
          <span key={type} className="row">
            <span className={`dot ${type}`} /> {name}
          </span>
        ))}
      </div>
    </Dialog>
  );
}
