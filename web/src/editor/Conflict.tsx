import { useState } from "react";
import { useFileStatus } from "../api/live";
import { isObject, type Json } from "../flow/json";
import type { Clash } from "../flow/merge";
import { isKept } from "../forms/values";
import { useEditor, useEditorState, type Saved } from "../store/editor";
import { clashesOf, rebase, save } from "../store/saving";
import { Dialog } from "../ui/Dialog";
import { attempt } from "../ui/toast";

/** A value as text, with a line for each member. What may be a password is left out. */
function shown(value: Json, name: string): string {
  if (isKept(value)) return "(a saved secret)";
  if (Array.isArray(value)) return value.map((item) => shown(item, name).replaceAll("\n", ", ")).join("\n");
  if (isObject(value)) {
    return Object.entries(value)
      .map(([key, member]) => `${key}: ${shown(member, key).replaceAll("\n", "\n  ")}`)
      .join("\n");
  }
  if (typeof value !== "string") return JSON.stringify(value);
  return /(password|passphrase|secret|token)$/i.test(name) && !value.startsWith("=") ? "(a typed secret)" : value;
}

interface SideProps {
  clash: Clash;
  side: "mine" | "theirs";
  chosen: boolean;
  onChoose: () => void;
}

function Side({ clash, side, chosen, onChoose }: SideProps) {
  const value = clash[side];
  return (
    <label className="option">
      <input type="radio" name={clash.key} checked={chosen} onChange={onChoose} />
      <strong>{side === "mine" ? "Mine" : "Theirs"}</strong>
      {value === undefined || value === "" ? (
        <span className="muted">Removed</span>
      ) : (
        <code>{shown(value, clash.place)}</code>
      )}
    </label>
  );
}

function Choices({ theirs }: { theirs: Saved }) {
  const editor = useEditor();
  const { file, saved, line } = useEditorState((state) => state);
  const [keepsMine, setKeepsMine] = useState<Record<string, boolean>>({});
  const clashes = clashesOf({ saved, line }, theirs);
  const settle = () => {
    rebase(editor, theirs, new Set(Object.keys(keepsMine).filter((key) => keepsMine[key])));
    attempt(save(editor));
  };
  const actions = (
    <button className="primary" disabled={clashes.some(({ key }) => !(key in keepsMine))} onClick={settle}>
      Merge and save
    </button>
  );
  const close = () => editor.setState({ conflict: { theirs, asking: false } });
  return (
    <Dialog title="Someone else changed this flow" wide onClose={close} actions={actions}>
      <p>
        {file}.json has changed since you opened it. Choose what stays where you both changed the same thing. All other
        changes, yours and theirs, are kept.
      </p>
      {clashes.map((clash) => (
        <div key={clash.key} className="clash" role="radiogroup" aria-label={clash.place}>
          <strong>{clash.place}</strong>
          {(["mine", "theirs"] as const).map((side) => (
            <Side
              key={side}
              clash={clash}
              side={side}
              chosen={keepsMine[clash.key] === (side === "mine")}
              onChoose={() => setKeepsMine({ ...keepsMine, [clash.key]: side === "mine" })}
            />
          ))}
        </div>
      ))}
    </Dialog>
  );
}

/** Tells of what someone else has done to the file, if the draft cannot simply follow. */
export function Conflict() {
  const editor = useEditor();
  const file = useEditorState((state) => state.file);
  const conflict = useEditorState((state) => state.conflict);
  const gone = !useFileStatus(file);
  if (gone) {
    return (
      <p className="banner warning" role="status">
        {file}.json is no longer in the flow folder.
        <button onClick={() => attempt(save(editor))}>Save it again</button>
      </p>
    );
  }
  if (!conflict) return null;
  if (conflict.asking) return <Choices key={conflict.theirs.revision} theirs={conflict.theirs} />;
  return (
    <p className="banner warning" role="status">
      Someone else has changed {file}.json where you have too.
      <button onClick={() => editor.setState({ conflict: { ...conflict, asking: true } })}>Show the difference</button>
    </p>
  );
}
