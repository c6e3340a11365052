import { useEffect } from "react";
import { followAlerts } from "./api/alerts";
import { useLocked } from "./api/client";
import { followEvents, useLive } from "./api/live";
import { checkSession, useMay, useSession } from "./api/session";
import { Console } from "./Console";
import { FlowPage } from "./editor/FlowPage";
import { FlowView } from "./editor/FlowView";
import { Login } from "./Login";
import { useRoute } from "./route";
import { Toasts } from "./ui/Toasts";

export function App() {
  const route = useRoute();
  const locked = useLocked();
  const offline = useLive((live) => live.offline);
  const hasFlows = useLive((live) => live.flows !== undefined);
  const started = useSession((session) => session.Caller !== undefined) && hasFlows;
  const OfFlow = useMay("admin") ? FlowPage : FlowView;
  useEffect(() => (locked ? undefined : followEvents()), [locked]);
  useEffect(() => (locked || !started ? undefined : followAlerts()), [locked, started]);
  useEffect(() => {
    if (hasFlows && !offline) checkSession().catch(() => undefined); // it is asked again once the server is back
  }, [hasFlows, offline]);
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
        {started && route.flow === undefined && <Console page={route.page} />}
        {started && route.flow !== undefined && <OfFlow key={route.flow} id={route.flow} page={route.page} />}
      </div>
      <Toasts />
    </>
  );
}
