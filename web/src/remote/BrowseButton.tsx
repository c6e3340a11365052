import { FolderOpen } from "lucide-react";
import { use, useState, type ReactNode } from "react";
import type { Setting } from "../api/types";
import { isExpression } from "../flow/catalog";
import { asText, get, type Json } from "../flow/json";
import { OwnerContext } from "../store/owner";
import { Browser } from "./Browser";

interface Props {
  setting: Setting;
  value: Json | undefined;
  onChange: (value: Json | undefined) => void;
  /** The setting's own field, shown beside the matches of a pattern. */
  children: ReactNode;
}

/** Offers the folder browser beside the settings that name a folder, or the files in one. */
export function BrowseButton({ setting, value, onChange, children }: Props) {
  const owner = use(OwnerContext);
  const [open, setOpen] = useState(false);
  const isOutput = setting.Name === "Path" && !isExpression(value) && !get(owner.node?.settings ?? {}, "Connection");
  const isPattern = setting.Name === "FileNamePattern";
  const local = isOutput || setting.Name === "LocalFileGroup";
  if (!local && !isPattern && setting.Name !== "RemotePath") return null;
  const choose = (folder: string) => {
    // A template keeps its end: an output's name, and the folders that tokens give.
    const tokens = /[^/]*%[A-Z][^%/]*%.*/.exec(asText(value))?.[0];
    const end = isOutput ? (tokens ?? (asText(value).split("/").at(-1) || "%FILENAME%")) : tokens;
    const isTemplate = isOutput || (owner.setting !== undefined && !folder.includes("://"));
    const start = isTemplate ? folder.replaceAll("%", "%%") : folder;
    onChange(isTemplate && end !== undefined ? `${start.replace(/\/$/, "")}/${end}` : start);
    setOpen(false);
  };
  return (
    <>
      <button className="link" onClick={() => setOpen(true)}>
        <FolderOpen /> {isPattern ? "Show matches" : "Browse"}
      </button>
      {open && (
        <Browser
          owner={local ? undefined : owner}
          onChoose={isPattern ? undefined : choose}
          onClose={() => setOpen(false)}
        >
          {isPattern && children}
        </Browser>
      )}
    </>
  );
}
