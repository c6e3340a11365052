import { LogOut, SunMoon } from "lucide-react";
import type { ReactNode } from "react";
import { answer, api, useLocked } from "../api/client";
import { linkTo } from "../route";
import { IconButton } from "./IconButton";
import logo from "./logo.svg";
import { toggleTheme } from "./theme";
import { attempt } from "./toast";

const logOut = () => attempt(answer(api.DELETE("/api/session")).then(() => useLocked.setState(true)));

export function Header({ children, actions }: { children?: ReactNode; actions?: ReactNode }) {
  return (
    <header className="header">
      <a className="brand" href={linkTo({ page: "flows" })}>
        <img src={logo} alt="" width={24} height={24} />
        flowrun
      </a>
      {children}
      <div className="row end">
        {actions}
        <IconButton icon={SunMoon} label="Switch between light and dark" onClick={toggleTheme} />
        <IconButton icon={LogOut} label="Sign out" onClick={logOut} />
      </div>
    </header>
  );
}

export function Tab({ href, current, label }: { href: string; current: boolean; label: string }) {
  return (
    <a href={href} aria-current={current ? "page" : undefined}>
      {label}
    </a>
  );
}
