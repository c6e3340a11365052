import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { followAddress } from "./route";
import "./styles/index.css";
import { restoreTheme } from "./ui/theme";

restoreTheme();
followAddress();

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
}
