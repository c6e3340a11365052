import type { ComponentType } from "react";
import { Accounts } from "./admin/Accounts";
import { Audit } from "./admin/Audit";
import { Secrets } from "./admin/Secrets";
import { useMay } from "./api/session";
import { History } from "./history/History";
import { FlowList } from "./list/FlowList";
import type { Route } from "./route";
import { Header, Tab } from "./ui/Header";
import { Notice } from "./ui/Notice";

type Page = Extract<Route, { flow?: undefined }>["page"];

const pages: { page: Page; label: string; View: ComponentType; forAdmins?: boolean }[] = [
  { page: "flows", label: "Flows", View: FlowList },
  { page: "history", label: "History", View: History },
  { page: "secrets", label: "Secrets", View: Secrets, forAdmins: true },
  { page: "accounts", label: "Accounts", View: Accounts, forAdmins: true },
  { page: "audit", label: "Audit log", View: Audit, forAdmins: true },
];

/** The pages that belong to no single flow. */
export function Console({ page }: { page: Page }) {
  const isAdmin = useMay("admin");
  const allowed = pages.filter(({ forAdmins }) => isAdmin || !forAdmins);
  const shown = allowed.find((each) => each.page === page);
  return (
    <>
      <Header>
        <nav className="tabs">
          {allowed.map(({ page, label }) => (
            <Tab key={page} to={{ page }} label={label} />
          ))}
        </nav>
      </Header>
      {shown ? (
        <shown.View />
      ) : (
        <main className="page">
          <Notice tone="info">This page is for admins.</Notice>
        </main>
      )}
    </>
  );
}
