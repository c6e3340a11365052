import type { Table, WirePreview } from "../api/types";
import { bytes, count, dateTime, plural } from "../ui/format";
import { Notice } from "../ui/Notice";

export function Rows({ table, titled }: { table: Table; titled: boolean }) {
  const alignment = table.Columns.map(({ Type }) => (Type === "integer" || Type === "decimal" ? "number" : undefined));
  const cut = table.Count > table.Rows.length;
  return (
    <table className="rows" aria-label={`Rows of ${table.Name}`}>
      {(titled || cut) && (
        <caption>
          {table.Name} · {cut && `the first ${count(table.Rows.length)} of `}
          {plural(table.Count, "row")}
          {table.File && ` · starting in ${table.File}`}
        </caption>
      )}
      <thead>
        <tr>
          {table.Columns.map((column, index) => (
            <th key={index} className={alignment[index]}>
              {column.Name} <small>{column.Type}</small>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {table.Rows.map((row, line) => (
          <tr key={line}>
            {row.map((cell, index) => (
              <td key={index} className={alignment[index]} title={cell ?? undefined}>
                {cell ?? <i className="muted">null</i>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** What passed over one wire in a test run. */
export function Preview({ preview: { Tables, Files, Errors, Values } }: { preview: WirePreview }) {
  if (Tables.length > 0)
    return Tables.map((table, index) => <Rows key={index} table={table} titled={Tables.length > 1} />);
  if (Errors.length > 0) return <Notice tone="error">{Errors.join("\n")}</Notice>;
  if (Files.length === 0) {
    return (
      <p className="empty">{Values > 0 ? `It fired ${plural(Values, "time")}.` : "Nothing passed over this wire."}</p>
    );
  }
  return (
    <table aria-label="Files on the wire">
      <thead>
        <tr>
          <th>File</th>
          <th className="number">Size</th>
          <th>Modified</th>
        </tr>
      </thead>
      <tbody>
        {Files.map((file, index) => (
          <tr key={index}>
            <td className="fill clipped">{file.Name}</td>
            <td className="number">{bytes(file.Size)}</td>
            <td>{file.Modified && dateTime(file.Modified)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
