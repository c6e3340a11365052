import { CircleAlert, Download, FileOutput, MapPin, Server, Table2, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { FileTrail as Trail } from "../api/types";
import { linkTo } from "../route";
import { bytes, dateTime, plural } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Content } from "./Content";
import { useIsUnderWay } from "./FileTable";
import { whereaboutsOf } from "./whereabouts";

function Step({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children: ReactNode }) {
  return (
    <li aria-label={title}>
      <span className="badge">
        <Icon />
      </span>
      <strong>{title}</strong>
      <div>{children}</div>
    </li>
  );
}

function Outputs({ trail, names, part }: { trail: Trail; names: string[]; part: "output" | "rejected" }) {
  return names.map((name, index) => (
    <div key={index}>
      <code>{name}</code>
      {trail.LocalOutputs.includes(name) && <Content file={trail.File} part={part} name={name} />}
    </div>
  ));
}

function Result({ trail }: { trail: Trail }) {
  const file = trail.File;
  const underWay = useIsUnderWay(file);
  if (file.Error) {
    return (
      <Step icon={CircleAlert} title="Rolled back">
        <Notice tone="error">{file.Error}</Notice>
      </Step>
    );
  }
  if (file.Skipped) {
    return (
      <Step icon={CircleAlert} title="Skipped">
        <Notice tone="warning">It counts as a duplicate, although its content differs.</Notice>
      </Step>
    );
  }
  const rejects = file.Outputs.filter((name) => file.Rejects?.includes(name));
  const outputs = file.Outputs.filter((name) => !rejects.includes(name));
  return (
    <>
      <Step icon={FileOutput} title="Outputs">
        <Outputs trail={trail} names={outputs} part="output" />
        {file.Pending && (
          <Notice tone={underWay ? "info" : "warning"}>Not delivered yet: {file.Pending.join(", ")}</Notice>
        )}
        {file.GivenUp && <Notice tone="error">Given up: {file.GivenUp.join(", ")}</Notice>}
        {outputs.length === 0 && !file.Pending && !file.GivenUp && "It gave none."}
      </Step>
      {file.Rejected !== undefined && file.Rejected > 0 && (
        <Step icon={CircleAlert} title={`${plural(file.Rejected, "row")} rejected`}>
          <Outputs trail={trail} names={rejects} part="rejected" />
          {rejects.length === 0 && "No output holds them."}
        </Step>
      )}
    </>
  );
}

/** One file's way from its source to its outputs. */
export function FileTrail({ trail }: { trail: Trail }) {
  const file = trail.File;
  return (
    <ol className="trail">
      <Step icon={Server} title="Source">
        <code>{file.URL}</code>
      </Step>
      <Step icon={Download} title={`Taken by ${file.Node}`}>
        {bytes(file.Size)}, in{" "}
        <a href={linkTo({ page: "history", flow: file.Flow }, { run: file.Run })}>a run of {file.Flow}</a>
        <br />
        {dateTime(file.Time)}
      </Step>
      {file.Rows > 0 && (
        <Step icon={Table2} title="Decoded">
          {plural(file.Rows, "row")}
        </Step>
      )}
      <Result trail={trail} />
      <Step icon={MapPin} title="Where it is now">
        <p className="wrapped">
          {whereaboutsOf(trail)} {trail.OriginalKept ? "Its original is kept." : "No original is kept."}
        </p>
        {trail.OriginalKept && <Content file={file} part="original" />}
      </Step>
    </ol>
  );
}
