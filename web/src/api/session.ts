import { create } from "zustand";
import { answer, api, useLocked } from "./client";
import type { AccountRole, Session } from "./types";

/** Each may do what those before it may. */
export const roles: AccountRole[] = ["viewer", "operator", "admin"];

/** The caller stays after a session has ended, so that the page beneath the sign-in keeps its unsaved work. */
export const useSession = create<Partial<Session>>(() => ({}));

/** Asks who is signed in, and locks the page if nobody is. */
export async function checkSession() {
  const session = await answer(api.GET("/api/session"));
  useSession.setState(session);
  useLocked.setState(!session.Caller);
}

/** Whether the server would let the caller do what a role may. */
export const useMay = (role: AccountRole) =>
  useSession(({ Caller }) => roles.findIndex((own) => own === Caller?.Role) >= roles.indexOf(role));
