import { Plus, Workflow } from "lucide-react";
import { useState } from "react";
import { useAlerts } from "../api/alerts";
import { useFlows } from "../api/live";
import { useMay } from "../api/session";
import { Charts } from "../history/Charts";
import { Failures } from "../history/Failures";
import { setQuery, useQuery } from "../route";
import { count } from "../ui/format";
import { SearchBox } from "../ui/SearchBox";
import { optionOf, Segments } from "../ui/Segments";
import { useNow } from "../ui/useNow";
import { arrange, filters, orders, type Listed } from "./arrange";
import { Attention } from "./Attention";
import { FlowRow } from "./FlowRow";
import { Instances } from "./Instances";
import { NewFlow } from "./NewFlow";
import { standingOf } from "./standing";

type Filter = keyof typeof filters;

function FlowTable({ flows }: { flows: Listed[] }) {
  const { q: search = "", show, sort } = useQuery();
  const [filter, order] = [optionOf(filters, show, "all"), optionOf(orders, sort, "name")];
  const named = flows.filter(({ status }) =>
    `${status.Id} ${status.Name}`.toLowerCase().includes(search.trim().toLowerCase()),
  );
  const counted = Object.entries(filters).map(([name, { label, keeps }]) => [
    name,
    `${label} ${count(named.filter(keeps).length)}`,
  ]);
  const files = arrange(named.filter(filters[filter].keeps), order);
  return (
    <section className="card">
      <header className="row wraps">
        <Segments
          label="Show"
          options={Object.fromEntries(counted) as Record<Filter, string>}
          chosen={filter}
          onChoose={(show) => setQuery({ show })}
        />
        <div className="row end">
          <SearchBox label="Find a flow" value={search} onText={(q) => setQuery({ q })} />
          <select
            className="fitted"
            aria-label="Order"
            value={order}
            onChange={(event) => setQuery({ sort: event.target.value })}
          >
            {Object.entries(orders).map(([name, { label }]) => (
              <option key={name} value={name}>
                {label}
              </option>
            ))}
          </select>
        </div>
      </header>
      {files.length > 0 ? (
        <table className="flows" aria-label="Flows">
          <thead>
            <tr>
              <th className="tight">On</th>
              <th>Flow</th>
              <th className="w-state">Status</th>
              <th className="optional">Last run</th>
              <th>Last file</th>
              <th>Next run</th>
              <th className="tight" aria-label="Actions" />
            </tr>
          </thead>
          <tbody>
            {files.map(([file, members]) =>
              members[0]?.status.Instance === undefined ? (
                members.map(({ status, standing }) => <FlowRow key={status.Id} status={status} {...standing} />)
              ) : (
                <Instances key={file} file={file} members={members} narrowed={search !== "" || filter !== "all"} />
              ),
            )}
          </tbody>
        </table>
      ) : (
        <div className="empty">
          <Workflow /> No flow fits the search and the filter.
        </div>
      )}
    </section>
  );
}

/** The morning's view: what needs a person, and then every flow. */
export function FlowList() {
  const statuses = useFlows();
  const alerts = useAlerts((state) => state.open);
  const isAdmin = useMay("admin");
  const [creating, setCreating] = useState(false);
  const now = useNow();
  const flows = statuses.map((status) => ({ status, standing: standingOf(status, alerts ?? [], now) }));
  return (
    <main className="page">
      <div className="row">
        <h1>Flows</h1>
        {isAdmin && (
          <button className="primary end" onClick={() => setCreating(true)}>
            <Plus /> New flow
          </button>
        )}
      </div>
      {flows.length > 0 ? (
        <>
          {alerts && <Attention flows={statuses} alerts={alerts} />}
          <Charts range="day" />
          <FlowTable flows={flows} />
          <Failures range="day" />
        </>
      ) : (
        <div className="card empty">
          <Workflow /> No flows yet. {isAdmin && "Start with New flow."}
        </div>
      )}
      {creating && <NewFlow onClose={() => setCreating(false)} />}
    </main>
  );
}
