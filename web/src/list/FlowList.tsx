import { Plus, Workflow } from "lucide-react";
import { useEffect, useState } from "react";
import { useLive } from "../api/live";
import { Charts } from "../history/Charts";
import { SearchBox } from "../ui/SearchBox";
import { FlowRow } from "./FlowRow";
import { NewFlow } from "./NewFlow";

function useNow() {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

export function FlowList() {
  const flows = [...(useLive((live) => live.flows)?.values() ?? [])];
  const [filter, setFilter] = useState("");
  const [creating, setCreating] = useState(false);
  const now = useNow();
  const shown = flows
    .filter((flow) => `${flow.Id} ${flow.Name}`.toLowerCase().includes(filter.trim().toLowerCase()))
    .sort((a, b) => a.Id.localeCompare(b.Id));
  return (
    <main className="page">
      <div className="row">
        <h1>Flows</h1>
        <div className="row end">
          <SearchBox label="Find a flow" value={filter} onText={setFilter} />
          <button className="primary" onClick={() => setCreating(true)}>
            <Plus /> New flow
          </button>
        </div>
      </div>
      {flows.length > 0 && <Charts range="day" />}
      <div className="card">
        {shown.length > 0 ? (
          <table>
            <thead>
              <tr>
                <th className="tight">On</th>
                <th>Flow</th>
                <th className="w-state">Status</th>
                <th className="w-time">Last run</th>
                <th className="w-state">Last file</th>
                <th className="tight" aria-label="Actions" />
              </tr>
            </thead>
            <tbody>
              {shown.map((flow) => (
                <FlowRow key={flow.Id} status={flow} now={now} />
              ))}
            </tbody>
          </table>
        ) : (
          <div className="empty">
            <Workflow />
            {flows.length > 0 ? "No flow has such a name." : "No flows yet. Start with New flow."}
          </div>
        )}
      </div>
      {creating && <NewFlow onClose={() => setCreating(false)} />}
    </main>
  );
}
