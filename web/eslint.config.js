import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

// The folders of src. Each imports only from those before it.
const layers = [
  "api",
  "flow",
  "ui",
  "store",
  "remote",
  "forms",
  "canvas",
  "dock",
  "history",
  "list",
  "admin",
  "editor",
];

export default defineConfig(
  { ignores: ["dist", "src/api/schema.d.ts", "eslint.config.js"] },
  js.configs.recommended,
  ts.configs.strictTypeChecked,
  hooks.configs.flat.recommended,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": "off",
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true, allowNullish: true }],
      "max-lines": ["error", 300],
      "no-restricted-syntax": [
        "error",
        { selector: "[name=/^(dangerouslySetInnerHTML|innerHTML)$/]", message: "Users' text is shown as text." },
      ],
    },
  },
  layers.slice(0, -1).map((layer, i) => ({
    files: [`src/${layer}/**`],
    rules: {
      "no-restricted-imports": [
        "error",
        { patterns: [{ regex: `^\\.\\./(${layers.slice(i + 1).join("|")})/`, message: "Imports run one way." }] },
      ],
    },
  })),
);
