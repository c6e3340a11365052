import { ScrollText } from "lucide-react";
import { useCallback, useState } from "react";
import { answer, api } from "../api/client";
import { useLoaded } from "../api/useLoaded";
import { Pager } from "../history/Pager";
import { linkTo, linkWith, setQuery, useQuery } from "../route";
import { dateTime } from "../ui/format";
import { Notice } from "../ui/Notice";
import { SearchBox } from "../ui/SearchBox";
import { useSettled } from "../ui/useSettled";
import { When } from "../ui/When";
import { inWords } from "./detail";

const tones = { started: "running", done: "success", failed: "error", refused: "warning" };
const filters = { who: "Who", action: "Action", flow: "Flow" };

function Entries({ who, action, flow }: { who?: string; action?: string; flow?: string }) {
  const [marks, setMarks] = useState<string[]>([]);
  const before = marks.at(-1);
  const load = useCallback(
    (signal: AbortSignal) =>
      answer(api.GET("/api/audit", { params: { query: { who, action, flow, before } }, signal })),
    [who, action, flow, before],
  );
  const { value, error } = useLoaded(load);
  if (!value) return error && <Notice tone="error">{error}</Notice>;
  if (value.Entries.length === 0) {
    return (
      <div className="card empty">
        <ScrollText /> No entry fits. Each filter takes a whole name.
      </div>
    );
  }
  return (
    <section className="card">
      <table aria-label="Audit log">
        <thead>
          <tr>
            <th className="minor">Time</th>
            <th>Who</th>
            <th>What</th>
            <th>Result</th>
          </tr>
        </thead>
        <tbody>
          {value.Entries.map((entry) => (
            <tr key={entry.Id}>
              <td className="minor">{dateTime(entry.Time)}</td>
              <td className="who wrapped">
                <a href={linkWith({ who: entry.Who })}>{entry.Who}</a>
                <p className="muted">{[entry.Via, entry.From].filter(Boolean).join(" · ")}</p>
              </td>
              <td className="fill wrapped">
                <a href={linkWith({ action: entry.Action })}>{entry.Action}</a>{" "}
                {entry.Flow && (
                  <a className="title" href={linkTo({ page: "versions", flow: entry.Flow })} title="Its versions">
                    {entry.Flow}
                  </a>
                )}
                <p className="muted">{inWords(entry.Detail)}</p>
              </td>
              <td>
                <span className={`pill capital ${tones[entry.Outcome]}`}>{entry.Outcome}</span>
                <p className="muted">
                  <When time={entry.Time} />
                </p>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pager marks={marks} next={value.More ? value.Entries.at(-1)?.Id : undefined} onTurn={setMarks} />
    </section>
  );
}

export function Audit() {
  const typed = useQuery();
  const { who, action, flow } = useSettled(typed);
  return (
    <main className="page">
      <div className="row wraps">
        <h1>Audit log</h1>
        <div className="row wraps end">
          {Object.entries(filters).map(([name, label]) => (
            <SearchBox
              key={name}
              label={label}
              value={typed[name] ?? ""}
              onText={(text) => setQuery({ [name]: text })}
            />
          ))}
        </div>
      </div>
      <Entries key={`${who}/${action}/${flow}`} who={who} action={action} flow={flow} />
    </main>
  );
}
