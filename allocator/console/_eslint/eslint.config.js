import { readFileSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

// These scripts are older than the check. Add nothing to the list.
const older = readFileSync(new URL("older.txt", import.meta.url), "utf8").trim().split(/\r?\n/);

export default [
  { ignores: older },
  js.configs.recommended,
  { files: ["web/**", "browsertest/**"], languageOptions: { globals: globals.browser } },
  { files: ["_eslint/*"], languageOptions: { globals: globals.node } },
];
