import { ArrowUp, File, Folder, LoaderCircle } from "lucide-react";
import { useCallback, useState, type ReactNode } from "react";
import { answer, api } from "../api/client";
import type { Entry } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { draftBody, useDraft, useEditor } from "../store/editor";
import { ownerBody, type Owner } from "../store/owner";
import { Dialog } from "../ui/Dialog";
import { bytes, count, dateTime, plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Notice } from "../ui/Notice";
import { useSettled } from "../ui/useSettled";

function EntryRow({ entry, onOpen }: { entry: Entry; onOpen: (path: string) => void }) {
  return (
    <tr className={entry.Taken === false ? "muted" : undefined}>
      <td className="tight">{entry.Dir ? <Folder className="toned running" /> : <File />}</td>
      <td className="fill clipped">
        {entry.Dir ? (
          <button className="link" onClick={() => onOpen(entry.Path)}>
            {entry.Name}
          </button>
        ) : (
          entry.Name
        )}
      </td>
      <td>{entry.Taken && <span className="pill success">Matches</span>}</td>
      <td className="number minor">{!entry.Dir && bytes(entry.Size)}</td>
      <td className="number minor">{entry.Modified && dateTime(entry.Modified)}</td>
    </tr>
  );
}

interface Props {
  /** Whose location to list; the data folder without one. */
  owner?: Owner;
  onChoose?: (folder: string) => void;
  onClose: () => void;
  children?: ReactNode;
}

export function Browser({ owner, onChoose, onClose, children }: Props) {
  const editor = useEditor();
  const [path, setPath] = useState<string>();
  const { Node, Connection, Setting } = ownerBody(owner ?? {});
  const load = useCallback(
    (signal: AbortSignal) =>
      answer(
        api.POST("/api/browse", { body: { ...draftBody(editor), Node, Connection, Setting, Path: path }, signal }),
      ),
    [editor, Node, Connection, Setting, path],
  );
  const { value: listing, error } = useLoaded(load, useSettled(useDraft()));
  const judged = listing?.Entries.filter((entry) => entry.Taken !== undefined) ?? [];
  const actions = (
    <>
      <span className="muted grow">
        {judged.length > 0 &&
          `The pattern takes ${count(judged.filter((entry) => entry.Taken).length)} of ${plural(judged.length, "file")}. `}
        {listing?.Truncated && "The folder has more than are shown."}
      </span>
      <button
        className="primary"
        disabled={onChoose && !listing}
        onClick={() => (onChoose && listing ? onChoose(listing.Path) : onClose())}
      >
        {onChoose ? "Use this folder" : "Done"}
      </button>
    </>
  );
  return (
    <Dialog title={owner ? "Remote folder" : "Data folder"} onClose={onClose} actions={actions} wide>
      {children}
      <div className="row">
        <IconButton
          icon={ArrowUp}
          label="Up"
          disabled={!error && listing?.Parent === undefined}
          onClick={() => setPath(listing?.Parent ?? "/")}
        />
        <code className="clipped">{(owner ? listing?.URL : listing?.Path) ?? path}</code>
      </div>
      <div className="card listing scroll">
        {error && <Notice tone="error">{error}</Notice>}
        {!listing && !error && (
          <div className="empty">
            <LoaderCircle className="spin" />
          </div>
        )}
        {listing?.Entries.length === 0 && <p className="empty">This folder is empty.</p>}
        <table>
          <tbody>
            {listing?.Entries.map((entry, index) => (
              <EntryRow key={index} entry={entry} onOpen={setPath} />
            ))}
          </tbody>
        </table>
      </div>
    </Dialog>
  );
}
