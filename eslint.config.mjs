import js from "@eslint/js";
import * as espree from "espree";
import globals from "globals";

const runtime = "worker/internal/guest/js/**";

export default [
  { ignores: ["bin/", "sdk/"] }, // installed tools, and SDKs that have checks of their own
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-var": "error",
      "prefer-const": "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
    },
  },
  {
    // The runtime sees only the language's globals: a program can replace the others, so it requires them.
    files: [runtime],
    languageOptions: {
      sourceType: "commonjs",
      globals: { host: "readonly" },
      parserOptions: { ecmaFeatures: { impliedStrict: true } },
    },
  },
  {
    files: ["**/*.mjs", "**/*.cjs"],
    languageOptions: { globals: globals.node },
  },
  {
    // Any other .js file is a program for the guest: the body of an async function.
    files: ["**/*.js"],
    ignores: [runtime],
    languageOptions: {
      // ESLint refuses a top-level return beside await, unless the parser is not its own.
      parser: { parse: (text, options) => espree.parse(text, { ...options, ecmaFeatures: { globalReturn: true } }) },
    },
    // Each provider is a global that only the request names.
    rules: { "no-undef": "off" },
  },
];
