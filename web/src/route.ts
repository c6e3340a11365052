import { create } from "zustand";

const pages = ["flows", "history", "secrets", "accounts", "audit"] as const;
const flowPages = ["editor", "history", "versions"] as const;

export type Route =
  { page: (typeof pages)[number]; flow?: undefined } | { page: (typeof flowPages)[number]; flow: string };

/** What a page keeps in the address: its search, its filters and what is open. */
export type Query = Record<string, string | undefined>;

export function linkTo(route: Route, query: Query = {}) {
  const path = route.flow === undefined ? route.page : `flows/${encodeURIComponent(route.flow)}/${route.page}`;
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `#/${path}?${new URLSearchParams(given).toString()}` : `#/${path}`;
}

function currentRoute(): Route {
  const [, first, flow, page] = location.hash.replace(/\?.*/, "").split("/");
  if (first !== "flows" || !flow) return { page: pages.find((known) => known === first) ?? "flows" };
  try {
    return { page: flowPages.find((known) => known === page) ?? "editor", flow: decodeURIComponent(flow) };
  } catch {
    return { page: "flows" };
  }
}

const currentQuery = (): Query => Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));

export const useRoute = create<Route>(currentRoute);
export const useQuery = create<Query>(currentQuery);

/** Returns a link to the present page, with a part of its query changed. */
export const linkWith = (changes: Query) => linkTo(useRoute.getState(), { ...useQuery.getState(), ...changes });

/** Changes the query without a step that Back would have to undo. */
export function setQuery(changes: Query) {
  history.replaceState(null, "", linkWith(changes));
  useQuery.setState(currentQuery(), true);
}

/** Whether the open flow has changes that leaving it would lose. */
export const useUnsaved = create<boolean>(() => false);

export function followAddress() {
  addEventListener("hashchange", () => {
    const [from, to] = [useRoute.getState(), currentRoute()];
    if (from.flow !== to.flow && useUnsaved.getState() && !confirm("Leave this flow, and lose your unsaved changes?")) {
      history.pushState(null, "", linkWith({}));
    } else {
      useRoute.setState(to, true);
      useQuery.setState(currentQuery(), true);
    }
  });
  addEventListener("beforeunload", (event) => {
    if (useUnsaved.getState()) event.preventDefault();
  });
}
