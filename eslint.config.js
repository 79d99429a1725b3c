import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["target/", "dist/", "test-results/", "packs/", "**/.venv/", "**/*.js", "!web/report/assets/js/*.js"] },
  {
    files: ["**/*.ts", "web/report/assets/js/*.js"],
    extends: [js.configs.recommended, typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      // TypeScript knows the globals.
      "no-undef": "off",
    },
  },
);
