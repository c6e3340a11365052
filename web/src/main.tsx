import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { returnFromProvider } from "./Login";
import { followAddress } from "./route";
import "./styles/index.css";
import { restoreTheme } from "./ui/theme";

restoreTheme();
followAddress();
returnFromProvider();

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
}
