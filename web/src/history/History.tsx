import { setQuery, useQuery } from "../route";
import { SearchBox } from "../ui/SearchBox";
import { optionOf, Segments } from "../ui/Segments";
import { useSettled } from "../ui/useSettled";
import { fileIn } from "./address";
import { Charts } from "./Charts";
import { Failures } from "./Failures";
import { FilePage } from "./FilePage";
import { FileSearch } from "./FileSearch";
import { PendingSteps } from "./PendingSteps";
import { ranges } from "./ranges";
import { Runs } from "./Runs";
import { SetAsideFiles } from "./SetAsideFiles";
import { WaitingFiles } from "./WaitingFiles";

/** The history of one flow. Without one, it is that of all, or of the instances of the file that the address names. */
export function History({ flow }: { flow?: string }) {
  const query = useQuery();
  const { q: typed = "" } = query;
  const [scope, range, file] = [flow ?? query.flow, optionOf(ranges, query.range, "day"), fileIn(query)];
  const search = useSettled(typed.trim());
  const showsRuns = flow !== undefined && search === "";
  return (
    <div className="split">
      <main className="page">
        <div className="row wraps">
          <h1 className="wrapped">History{scope !== flow && ` of ${scope}`}</h1>
          <div className="row wraps end">
            <SearchBox label="Find a file by name" value={typed} onText={(q) => setQuery({ q })} />
            <Segments label="Period" options={ranges} chosen={range} onChoose={(range) => setQuery({ range, q: "" })} />
          </div>
        </div>
        {search === "" && <Charts flow={scope} range={range} />}
        {flow !== undefined && <PendingSteps flow={flow} />}
        <WaitingFiles flow={scope} search={search} />
        {showsRuns && <SetAsideFiles flow={flow} />}
        {flow === undefined && search === "" && <Failures flow={scope} range={range} />}
        {showsRuns ? <Runs flow={flow} /> : <FileSearch flow={scope} query={search} withFlow={flow === undefined} />}
      </main>
      {file && <FilePage key={`${file.Flow}/${file.Name}/${query.at}`} {...file} />}
    </div>
  );
}
