import { useStatus } from "../api/live";
import type { FileRecord } from "../api/types";
import { linkWith, useQuery } from "../route";
import { bytes, count, dateTime } from "../ui/format";
import { fileQuery } from "./address";

export const openFile = (file?: FileRecord) => location.assign(linkWith(fileQuery(file)));

/** Whether a file's run is still under way, so that outputs which are not delivered yet are no trouble. */
export const useIsUnderWay = (file: FileRecord) => useStatus(file.Flow)?.Run?.ID === file.Run;

function outcomeOf(file: FileRecord, underWay: boolean): [tone: string, text: string] {
  if (file.SetAside) return ["neutral", "Set aside"];
  if (file.Error) return ["error", file.Repeats ? `Failed ${count(file.Repeats + 1)} times` : "Failed"];
  if (file.GivenUp) return ["error", "Given up"];
  if (file.Pending) return underWay ? ["running", "Delivering"] : ["warning", "Pending"];
  if (file.Skipped) return ["warning", "Skipped"];
  return ["success", file.Replays ? "Replayed" : "Committed"];
}

export function Outcome({ file }: { file: FileRecord }) {
  const [tone, text] = outcomeOf(file, useIsUnderWay(file));
  return <span className={`pill ${tone}`}>{text}</span>;
}

export function FileTable({ files, withFlow }: { files: FileRecord[]; withFlow?: boolean }) {
  const open = useQuery((query) => query.at);
  return (
    <table aria-label="Files">
      <thead>
        <tr>
          <th>File</th>
          <th>Result</th>
          <th className="minor">Time</th>
          <th className="number optional">Size</th>
          <th className="number optional">Rows</th>
        </tr>
      </thead>
      <tbody>
        {files.map((file) => (
          <tr
            key={`${file.Run}/${file.Seq}`}
            className="clickable"
            aria-current={open === fileQuery(file).at}
            onClick={() => openFile(file)}
          >
            <td className="fill">
              <button className="plain clipped" title={file.Name}>
                {file.Name}
              </button>
              {withFlow && <p className="muted clipped">{file.Flow}</p>}
            </td>
            <td>
              <Outcome file={file} />
            </td>
            <td className="minor">{dateTime(file.Time)}</td>
            <td className="number optional">{bytes(file.Size)}</td>
            <td className="number optional">{count(file.Rows)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
