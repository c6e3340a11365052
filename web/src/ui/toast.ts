import { create } from "zustand";
import { messageOf } from "../api/client";
import type { Tone } from "./Notice";

export const useToast = create<{ tone: Tone; text: string } | undefined>(() => undefined);

export const toast = (tone: Tone, text: string) => useToast.setState({ tone, text }, true);

/** Lets an action finish by itself, and shows why if it fails. */
export function attempt(action: Promise<unknown>) {
  action.catch((error: unknown) => toast("error", messageOf(error)));
}
