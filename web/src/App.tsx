import { useEffect } from "react";
import { useLocked } from "./api/client";
import { followEvents, useLive } from "./api/live";
import { FlowPage } from "./editor/FlowPage";
import { History } from "./history/History";
import { FlowList } from "./list/FlowList";
import { Login } from "./Login";
import { linkTo, useRoute } from "./route";
import { Header, Tab } from "./ui/Header";
import { Toasts } from "./ui/Toasts";

export function App() {
  const route = useRoute();
  const locked = useLocked();
  const offline = useLive((live) => live.offline);
  const started = useLive((live) => live.flows !== undefined);
  useEffect(() => (locked ? undefined : followEvents()), [locked]);
  useEffect(() => {
    document.title = route.flow === undefined ? "flowrun" : `${route.flow} · flowrun`;
  }, [route.flow]);

  // The page stays beneath the login, so that a session that ends costs no unsaved work.
  return (
    <>
      {locked && <Login />}
      <div className="app" inert={locked}>
        {offline && !locked && (
          <p className="banner warning" role="status">
            flowrun does not answer, so what you see may be out of date. Trying again…
          </p>
        )}
        {started && route.flow !== undefined && <FlowPage key={route.flow} id={route.flow} page={route.page} />}
        {started && route.flow === undefined && (
          <>
            <Header>
              <nav className="tabs">
                <Tab href={linkTo({ page: "flows" })} current={route.page === "flows"} label="Flows" />
                <Tab href={linkTo({ page: "history" })} current={route.page === "history"} label="History" />
              </nav>
            </Header>
            {route.page === "flows" ? <FlowList /> : <History />}
          </>
        )}
      </div>
      <Toasts />
    </>
  );
}
