import { create } from "zustand";

export type Route = { page: "flows" | "history"; flow?: undefined } | { page: "editor" | "history"; flow: string };

export const linkTo = (route: Route) =>
  route.flow === undefined ? `#/${route.page}` : `#/flows/${encodeURIComponent(route.flow)}/${route.page}`;

function currentRoute(): Route {
  const [, first, flow, page] = location.hash.split("/");
  if (first !== "flows" || !flow) return { page: first === "history" ? "history" : "flows" };
  try {
    return { page: page === "history" ? "history" : "editor", flow: decodeURIComponent(flow) };
  } catch {
    return { page: "flows" };
  }
}

export const useRoute = create<Route>(currentRoute);

/** Whether the open flow has changes that leaving it would lose. */
export const useUnsaved = create<boolean>(() => false);

export function followAddress() {
  addEventListener("hashchange", () => {
    const [from, to] = [useRoute.getState(), currentRoute()];
    if (from.flow !== to.flow && useUnsaved.getState() && !confirm("Leave this flow, and lose your unsaved changes?")) {
      history.pushState(null, "", linkTo(from));
    } else {
      useRoute.setState(to, true);
    }
  });
  addEventListener("beforeunload", (event) => {
    if (useUnsaved.getState()) event.preventDefault();
  });
}
