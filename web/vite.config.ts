import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  build: {
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
    cssTarget: ["chrome123", "firefox128", "safari17.5"], // the first with light-dark()
    license: { fileName: "licenses.txt" },
    modulePreload: false,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  test: {
    include: [`**/*.${mode}.ts`], // the mode is test, measure or cluster
    testTimeout: 120_000,
    hookTimeout: 600_000,
    fileParallelism: false,
    expect: { poll: { timeout: mode === "cluster" ? 90_000 : 30_000 } },
  },
}));
