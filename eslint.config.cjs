const js = require("@eslint/js");
const globals = require("globals");

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 100],
      "no-eval": "error",
      "no-restricted-properties": ["error", ...MARKUP.map((property) => ({ property }))],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      quotes: ["error", "double"],
      semi: "error",
    },
  },
  { files: ["**/*.js"], languageOptions: { globals: { ...globals.browser, Chart: "readonly" } } },
  { files: ["**/*.cjs", "**/*.mjs"], languageOptions: { globals: globals.node } },
];
