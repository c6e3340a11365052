import { ChevronDown, ChevronRight, Clock } from "lucide-react";
import { useState } from "react";
import { useFlows } from "../api/live";
import { useMay } from "../api/session";
import { linkTo } from "../route";
import { count, plural } from "../ui/format";
import type { Listed } from "./arrange";
import { FileMenu } from "./FileMenu";
import { FlowRow } from "./FlowRow";
import { Switch } from "./FlowState";
import { tones } from "./standing";

interface Props {
  file: string;
  /** The instances that fit the search and the filter. */
  members: Listed[];
  /** Whether there is a search or a filter, whose finds are shown at once. */
  narrowed: boolean;
}

/** One row for all the instances of a file, which opens to a row for each. */
export function Instances({ file, members, narrowed }: Props) {
  const [chosen, setChosen] = useState<boolean>();
  const isAdmin = useMay("admin");
  const open = chosen ?? narrowed;
  const all = useFlows().filter((flow) => flow.File === file);
  const tally = new Map<string, { tone: string; flows: number }>();
  for (const tone of tones)
    for (const { standing } of members.filter((member) => member.standing.tone === tone))
      tally.set(standing.text, { tone, flows: (tally.get(standing.text)?.flows ?? 0) + 1 });
  const question = (on: boolean) => `${on ? "Switch on" : "Pause"} all ${plural(all.length, "instance")} of ${file}?`;
  return (
    <>
      <tr>
        <td>
          <Switch id={file} on={all.some((flow) => !flow.Paused)} allows={(on) => confirm(question(on))} />
        </td>
        <td className="fill">
          <button className="plain title" aria-expanded={open} onClick={() => setChosen(!open)}>
            <span className="clipped">{file}</span> {open ? <ChevronDown /> : <ChevronRight />}
          </button>
          <p className="muted">
            {members.length < all.length && `${count(members.length)} of `}
            {plural(all.length, "instance")}
          </p>
        </td>
        <td colSpan={4}>
          <div className="row wraps">
            {[...tally].map(([text, { tone, flows }]) => (
              <span key={text} className={`pill ${tone}`}>
                {text}: {count(flows)}
              </span>
            ))}
          </div>
        </td>
        <td className="actions">
          <div className="row">
            <a
              className="icon"
              href={linkTo({ page: "history" }, { flow: file })}
              aria-label={`History of ${file}`}
              title="History"
            >
              <Clock />
            </a>
            {isAdmin && <FileMenu file={file} status={all[0]} />}
          </div>
        </td>
      </tr>
      {open && members.map(({ status, standing }) => <FlowRow key={status.Id} status={status} {...standing} />)}
    </>
  );
}
