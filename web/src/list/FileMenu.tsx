import { Copy, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import type { FlowStatus } from "../api/types";
import { linkTo, useUnsaved, type Route } from "../route";
import { copyFlow, deleteFlow, renameFlow, type Original } from "../store/files";
import { loadFile } from "../store/saving";
import { Menu, type MenuItem } from "../ui/Menu";
import { DeleteDialog, NameDialog } from "./FileDialogs";

/** What the editor adds, for the flow that it has open. */
export interface OpenDraft {
  asOriginal: () => Original;
  saveChanges: () => Promise<boolean>;
}

interface Props {
  file: string;
  /** Undefined once the file has gone, when all that is left is to save the draft as another. */
  status: FlowStatus | undefined;
  draft?: OpenDraft;
}

async function loadOriginal(file: string): Promise<Original> {
  const { Flow: flow, Revision: revision } = await loadFile(file);
  if (!flow) throw new Error(`${file}.json has a mistake that only a text editor can mend.`);
  return { flow, revision };
}

function leaveFor(route: Route) {
  useUnsaved.setState(false);
  location.assign(linkTo(route));
}

/** Copies, renames and deletes a flow's file. */
export function FileMenu({ file, status, draft }: Props) {
  const [open, setOpen] = useState<"copy" | "rename" | "delete">();
  const close = () => setOpen(undefined);
  const copying = draft ? "Save as" : "Copy";
  const items: MenuItem[] = [{ icon: Copy, label: `${copying}…`, onChoose: () => setOpen("copy") }];
  if (status) {
    items.push({ icon: Pencil, label: "Rename…", onChoose: () => setOpen("rename") });
    items.push({ icon: Trash2, label: "Delete…", onChoose: () => setOpen("delete") });
  }

  const copy = async (to: string) => {
    const { Id } = await copyFlow(file, draft?.asOriginal() ?? (await loadOriginal(file)), to);
    leaveFor({ page: "editor", flow: Id });
  };
  const rename = async (to: string) => {
    if (draft && !(await draft.saveChanges())) return;
    const { Id } = await renameFlow(file, to);
    if (draft) leaveFor({ page: "editor", flow: Id });
  };
  const remove = async (revision: string) => {
    await deleteFlow(file, revision);
    if (draft) leaveFor({ page: "flows" });
  };
  return (
    <>
      <Menu label={`More for ${file}`} items={items} />
      {open === "copy" && (
        <NameDialog title={`Copy ${file}`} verb={copying} name={`${file}-copy`} onName={copy} onClose={close}>
          The copy {draft && "gets your unsaved changes, and "}starts paused. It has no history, so it takes every file
          that it finds, also those that {file} has taken.
        </NameDialog>
      )}
      {open === "rename" && (
        <NameDialog title={`Rename ${file}`} verb="Rename" name={file} onName={rename} onClose={close}>
          It keeps its history and its memory of files, and flows that run it follow.
          {draft && " Unsaved changes are saved first."}
          {Boolean(status?.Uploads.length) && " Whoever uploads to it needs its new address, and a token for that."}
        </NameDialog>
      )}
      {open === "delete" && status && (
        <DeleteDialog status={status} onDelete={() => remove(status.Revision)} onClose={close} />
      )}
    </>
  );
}
