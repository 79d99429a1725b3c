import { defineConfig } from "@playwright/test";
import { findProgram } from "./tests/browser/support/programs.ts";

export default defineConfig({
  testDir: "tests/browser",
  forbidOnly: true,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 20_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    actionTimeout: 20_000,
    // With none on PATH, Playwright takes the one that it installed.
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? findProgram("chromium", "chromium-browser", "google-chrome"),
    },
  },
  projects: [
    { name: "tests", testMatch: "*.test.ts" },
    { name: "bench", testMatch: "*.bench.ts" },
    { name: "screenshot", testMatch: "screenshot.ts" },
  ],
});
