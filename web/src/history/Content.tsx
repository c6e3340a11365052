import { Download, Eye } from "lucide-react";
import { useCallback, useState } from "react";
import { answer, api } from "../api/client";
import { useMay } from "../api/session";
import type { FileRecord } from "../api/types";
import { useLoaded } from "../api/useLoaded";
import { Dialog } from "../ui/Dialog";
import { bytes } from "../ui/format";
import { Notice } from "../ui/Notice";
import { fileName, ofFile } from "./address";
import { asText, readStart } from "./text";

const shownBytes = 64 << 10;

interface Props {
  file: FileRecord;
  part: "original" | "output" | "rejected";
  /** Which of the outputs. */
  name?: string;
}

function DownloadLink({ file, part, name, className }: Props & { className: string }) {
  const query = name === undefined ? "" : `?${new URLSearchParams({ name }).toString()}`;
  const href = `/api/flows/${encodeURIComponent(file.Flow)}/runs/${file.Run}/files/${file.Seq}/${part}${query}`;
  return (
    <a className={className} href={href} download>
      <Download /> Download
    </a>
  );
}

function Viewer({ onClose, ...content }: Props & { onClose: () => void }) {
  const { file, part, name } = content;
  const { id, run, seq } = ofFile(file);
  const load = useCallback(async () => {
    const request = { params: { path: { id, run, seq }, query: { name } }, parseAs: "stream" } as const;
    const body = await answer(
      api.GET(
        `/api/flows/{id}/runs/{run}/files/{seq}/${part}` as "/api/flows/{id}/runs/{run}/files/{seq}/output",
        request,
      ),
    );
    const { start, more } = await readStart(body, shownBytes);
    return { text: asText(start), more };
  }, [id, run, seq, part, name]);
  const { value, error } = useLoaded(load);
  return (
    <Dialog
      wide
      title={name === undefined ? file.Name : fileName(name)}
      onClose={onClose}
      actions={<DownloadLink {...content} className="button" />}
    >
      {error && <Notice tone="error">{error}</Notice>}
      {value && value.text === undefined && <Notice tone="info">This file is not text. Download it to open it.</Notice>}
      {value?.text === "" && <Notice tone="info">This file is empty.</Notice>}
      {value?.text && <pre className="content">{value.text}</pre>}
      {value?.text && value.more && <p className="muted">These are its first {bytes(shownBytes)}.</p>}
      {value && part !== "original" && (
        <p className="muted">This is what the output holds now. Other files may have written to it too.</p>
      )}
    </Dialog>
  );
}

/** Offers a file's content to those who may see it. */
export function Content(content: Props) {
  const [viewing, setViewing] = useState(false);
  if (!useMay("operator")) return null;
  return (
    <div className="row links">
      <button className="link" onClick={() => setViewing(true)}>
        <Eye /> View
      </button>
      <DownloadLink {...content} className="row" />
      {viewing && <Viewer {...content} onClose={() => setViewing(false)} />}
    </div>
  );
}
