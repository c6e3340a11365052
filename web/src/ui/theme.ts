// The page follows the system's theme until the user picks the other one.

const storageKey = "flowrun.theme";

export function restoreTheme() {
  const chosen = localStorage.getItem(storageKey);
  if (chosen) document.documentElement.dataset.theme = chosen;
  else delete document.documentElement.dataset.theme;
}

export function toggleTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem(storageKey) === other) localStorage.removeItem(storageKey);
  else localStorage.setItem(storageKey, other);
  restoreTheme();
}
