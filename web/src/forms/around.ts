import { createContext } from "react";
import type { Setting } from "../api/types";
import { get, type Json, type JsonObject } from "../flow/json";

interface Around {
  settings: Setting[];
  values: JsonObject;
}

/** The settings around a field, which the field may override. */
export const AroundContext = createContext<Around>({ settings: [], values: {} });

export function overriddenBy({ Name = "", Overrides }: Setting, { settings, values }: Around): Json | undefined {
  return Overrides ? (get(values, Name) ?? settings.find((outer) => outer.Name === Name)?.Default) : undefined;
}
