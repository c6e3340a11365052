import { useState } from "react";
import { loadAlerts } from "../api/alerts";
import { answer, api } from "../api/client";
import { useMay } from "../api/session";
import type { Alert, FlowStatus } from "../api/types";
import { fileName, fileQuery } from "../history/address";
import { linkTo } from "../route";
import { Card } from "../ui/Card";
import { count } from "../ui/format";
import { Notice } from "../ui/Notice";
import { attempt } from "../ui/toast";
import { When } from "../ui/When";
import { allConcerns, type Concern } from "./standing";

const shownAtFirst = 6;
const mostFiles = 3;

function settle(alert: Alert, how: "acknowledge" | "close") {
  attempt(answer(api.POST(`/api/alerts/{alert}/${how}`, { params: { path: { alert: alert.Id } } })).then(loadAlerts));
}

function Item({ concern: { kind, tone, title, why, since, flow, alert } }: { concern: Concern }) {
  const mayOperate = useMay("operator");
  const files = alert?.Files ?? [];
  return (
    <li className="concern">
      <div className="row wraps">
        <span className={`pill ${tone}`}>{title}</span>
        {flow ? (
          <a
            className="title wrapped"
            href={linkTo({ page: kind === "cannot-start" ? "editor" : "history", flow: flow.Id })}
            aria-label={`${flow.Id}: ${title}`}
          >
            {flow.Id}
          </a>
        ) : (
          alert?.Flow
        )}
        <span className="muted">
          {since && <When time={since} />}
          {alert?.AcknowledgedBy && ` · acknowledged by ${alert.AcknowledgedBy}`}
        </span>
      </div>
      <p className="wrapped">{why}</p>
      {flow && files.length > 0 && (
        <p className="row wraps">
          {files.slice(0, mostFiles).map((url) => (
            <a
              key={url}
              className="wrapped"
              href={linkTo({ page: "history", flow: flow.Id }, fileQuery({ Flow: flow.Id, Name: fileName(url) }))}
            >
              Open {fileName(url)}
            </a>
          ))}
          {files.length > mostFiles && <span className="muted">and {count(files.length - mostFiles)} more</span>}
        </p>
      )}
      {alert?.NoticeError && <Notice tone="warning">Its notice could not be sent: {alert.NoticeError}</Notice>}
      {alert && mayOperate && (
        <div className="row actions">
          {!alert.Acknowledged && (
            <button title="End the reminders" onClick={() => settle(alert, "acknowledge")}>
              Acknowledge
            </button>
          )}
          <button title="It opens again if the trouble is seen again" onClick={() => settle(alert, "close")}>
            Close alert
          </button>
        </div>
      )}
    </li>
  );
}

export function Attention({ flows, alerts }: { flows: FlowStatus[]; alerts: Alert[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const concerns = allConcerns(flows, alerts);
  if (concerns.length === 0) return <Notice tone="success">Nothing needs attention.</Notice>;
  return (
    <Card title="Needs attention" about={count(concerns.length)}>
      <ul className="items">
        {concerns.slice(0, showsAll ? undefined : shownAtFirst).map((concern) => (
          <Item key={concern.alert?.Id ?? `${concern.flow?.Id}/${concern.kind}`} concern={concern} />
        ))}
      </ul>
      {concerns.length > shownAtFirst && (
        <footer>
          <button className="link" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Show fewer" : `Show all ${count(concerns.length)}`}
          </button>
        </footer>
      )}
    </Card>
  );
}
