// Runs the Vitest whose script is the first argument, with the other arguments and a reporter.
// Its own command line can load a reporter only from within the project.
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { write } from "./reprise-cases.cjs";

const OUTCOMES = { pass: "PASSED", fail: "FAILED" };

const messageOf = (errors) =>
  (errors || []).map((error) => error.stack || error.message || String(error)).join("\n");

// `spoilt` is the error of a hook around the task, which fails it whatever its own state.
function* casesOf(task, group, titles, spoilt) {
  const result = task.result || {};
  const error = messageOf(result.errors);
  if (task.tasks) {
    for (const inner of task.tasks) {
      yield* casesOf(inner, group, [...titles, inner.name], spoilt || error);
    }
    return;
  }
  const failed = spoilt && task.result;
  yield {
    group,
    titles,
    outcome: failed ? "FAILED" : OUTCOMES[result.state] || "SKIPPED",
    message: failed || result.state === "fail" ? error || spoilt : "",
    retries: result.retryCount || 0,
    seconds: (result.duration || 0) / 1e3,
  };
}

class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
  }

  onUserConsoleLog({ content }) {
    process.stdout.write(content);
  }

  // Up to Vitest 3.
  onFinished(files, errors) {
    this.onTestRunEnd(files, errors);
  }

  onTestRunEnd(modules, errors) {
    const cases = [];
    for (const file of this.vitest.state.getFiles()) {
      const own = [...casesOf(file, file.filepath, [], messageOf(errors))];
      const message = messageOf(file.result?.errors);
      if (own.length === 0 && message) {
        own.push({ group: file.filepath, outcome: "FAILED", message });
      }
      for (const one of own) cases.push(one);
    }
    write(cases);
  }
}

const [script, ...words] = process.argv.slice(2);
const api = new URL("dist/node.js", pathToFileURL(realpathSync(script)));
const { parseCLI, startVitest } = await import(api);
const { filter, options } = parseCLI(["vitest", "run", ...words]);
const { exclude: cliExclude, ...others } = options;
// The packages lie outside the tree, behind links.
const vite = { server: { fs: { strict: false } } };
const own = { reporters: [new Reporter()], ...(cliExclude && { cliExclude: [cliExclude].flat() }) };
await (await startVitest("test", filter, { ...others, ...own }, vite)).exit();
