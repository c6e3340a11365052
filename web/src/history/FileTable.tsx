import type { FileRecord } from "../api/types";
import { bytes, count, dateTime } from "../ui/format";

export interface Choosing {
  chosen?: FileRecord;
  onChoose: (file: FileRecord | undefined) => void;
}

export function Outcome({ file }: { file: FileRecord }) {
  if (file.Error) return <span className="pill error">Failed{file.Repeats ? ` ${file.Repeats + 1} times` : ""}</span>;
  if (file.GivenUp) return <span className="pill error">Given up</span>;
  if (file.Pending) return <span className="pill warning">Pending</span>;
  if (file.Skipped) return <span className="pill warning">Skipped</span>;
  return <span className="pill success">Committed</span>;
}

export function FileTable({
  files,
  withFlow,
  chosen,
  onChoose,
}: { files: FileRecord[]; withFlow?: boolean } & Choosing) {
  return (
    <table aria-label="Files">
      <thead>
        <tr>
          <th>File</th>
          {withFlow && <th>Flow</th>}
          <th>Result</th>
          <th>Time</th>
          <th className="number">Size</th>
          <th className="number">Rows</th>
        </tr>
      </thead>
      <tbody>
        {files.map((file) => (
          <tr
            key={`${file.Run}/${file.Seq}`}
            className="clickable"
            aria-current={chosen?.Run === file.Run && chosen.Seq === file.Seq}
            onClick={() => onChoose(file)}
          >
            <td className="fill">
              <button className="plain clipped" title={file.Name}>
                {file.Name}
              </button>
            </td>
            {withFlow && <td>{file.Flow}</td>}
            <td>
              <Outcome file={file} />
            </td>
            <td>{dateTime(file.Time)}</td>
            <td className="number">{bytes(file.Size)}</td>
            <td className="number">{count(file.Rows)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
