// An input drops line breaks, so a text that has them, such as a key, is taken whole and stays out of it.

import type { ClipboardEvent } from "react";

/** What an input shows in place of a text of several lines. */
export function linesInWords(text: string) {
  const lines = text.trim().split("\n").length;
  return lines > 1 && `${lines} lines`;
}

/** Returns an input's onPaste, which hands a text of several lines to take. */
export const pastingLines = (take: (text: string) => void) => (event: ClipboardEvent) => {
  const pasted = event.clipboardData.getData("text/plain");
  if (!linesInWords(pasted)) return;
  event.preventDefault();
  take(pasted);
};
