import type { MouseEvent } from "react";
import { attempt } from "./toast";

/** A click handler that takes a double click for one click, even if the button has become another in between. */
export const singleClick = (action: () => Promise<unknown>) => (event: MouseEvent) => {
  if (event.detail <= 1) attempt(action());
};
