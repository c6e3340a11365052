import { Archive, ArchiveRestore, Repeat, RotateCcw, type LucideIcon } from "lucide-react";
import { useState, type ReactNode } from "react";
import { answer, api, ofFlow, Refusal } from "../api/client";
import { historyChanged } from "../api/live";
import type { FileRecord, FileTrail } from "../api/types";
import { attempt, toast } from "../ui/toast";
import { ofFile } from "./address";
import { Replay } from "./Replay";
import { isAtSource } from "./whereabouts";

async function setAside(file: FileRecord, more: { Undo?: boolean; Confirmed?: boolean } = {}) {
  try {
    await answer(api.POST("/api/flows/{id}/set-aside", { ...ofFlow(file.Flow), body: { File: file.URL, ...more } }));
    toast("success", more.Undo ? `The next run tries ${file.Name} again.` : `The next run passes over ${file.Name}.`);
    historyChanged();
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409) || more.Confirmed) throw error;
    const question = `${file.Name} may be a part of a delivery, and the next run would replace the table with the other files alone. Set it aside all the same?`;
    if (confirm(question)) await setAside(file, { Confirmed: true });
  }
}

async function forget(file: FileRecord, question: string) {
  if (!confirm(question)) return;
  await answer(api.POST("/api/flows/{id}/runs/{run}/files/{seq}/forget", { params: { path: ofFile(file) } }));
  toast("success", `The flow has forgotten this version of ${file.Name}.`);
  historyChanged();
}

function Action({
  icon: Icon,
  label,
  onClick,
  children,
}: {
  icon: LucideIcon;
  label: string;
  onClick: () => void;
  children: ReactNode;
}) {
  return (
    <div className="offer">
      <button onClick={onClick}>
        <Icon /> {label}
      </button>
      <p className="muted">{children}</p>
    </div>
  );
}

function Forget({ trail }: { trail: FileTrail }) {
  const [label, effect] = isAtSource(trail)
    ? [
        "Collect again",
        "The next run takes it again if the source still has it, and delivers its outputs a second time.",
      ]
    : ["Accept it again", "If this version is sent again, it is taken instead of skipped. Nothing happens until then."];
  return (
    <Action
      icon={RotateCcw}
      label={label}
      onClick={() => attempt(forget(trail.File, `Forget ${trail.File.Name}? ${effect}`))}
    >
      {effect}
    </Action>
  );
}

/** Offers only what would have an effect on this file. */
export function FileActions({ trail }: { trail: FileTrail }) {
  const [replaying, setReplaying] = useState(false);
  const file = trail.File;
  const replayable = trail.OriginalKept && (!file.Error || file.SetAside === true);
  if (!replayable && !trail.Failing && !file.SetAside && !trail.Marked && !replaying) return null;
  return (
    <section className="stack">
      {trail.Failing && (
        <Action icon={Archive} label="Set aside" onClick={() => attempt(setAside(file))}>
          Runs pass over it for as long as it stays as it is, and its original is kept.
        </Action>
      )}
      {replayable && (
        <Action icon={Repeat} label="Replay" onClick={() => setReplaying(true)}>
          Takes its original through the flow as it is now. You first see what that would do.
        </Action>
      )}
      {file.SetAside && (
        <Action icon={ArchiveRestore} label="Try it again" onClick={() => attempt(setAside(file, { Undo: true }))}>
          The next run takes it from the source again.
        </Action>
      )}
      {trail.Marked && <Forget trail={trail} />}
      {replaying && <Replay flow={file.Flow} run={file.Run} seq={file.Seq} onClose={() => setReplaying(false)} />}
    </section>
  );
}
