// A reporter for Jest in one process. It times tests itself, since Jest counts whole milliseconds.
"use strict";
const { write } = require("./reprise-cases.cjs");

const OUTCOMES = { passed: "PASSED", failed: "FAILED" };

function clocks() {
  const { user, system } = process.cpuUsage();
  return { wall: Number(process.hrtime.bigint()) / 1e9, cpu: (user + system) / 1e6 };
}

module.exports = class {
  constructor() {
    this.cases = [];
    this.began = new Map();
    this.times = new Map();
  }

  // Jest has this from 29.6 on.
  onTestCaseStart(test, { fullName }) {
    if (!this.began.has(fullName)) this.began.set(fullName, clocks());
  }

  onTestCaseResult(test, { fullName }) {
    const [start, end] = [this.began.get(fullName), clocks()];
    if (!start) return;
    this.times.set(fullName, { seconds: end.wall - start.wall, cpuSeconds: end.cpu - start.cpu });
  }

  onTestFileResult(test, result) {
    const group = result.testFilePath;
    // An afterAll that throws spoils the tests that ran.
    const error = result.testExecError && (result.failureMessage || result.testExecError.message);
    for (const entry of result.console || []) console.log(entry.message);
    for (const one of result.testResults) {
      const spoilt = error && one.status === "passed";
      this.cases.push({
        group,
        titles: [...one.ancestorTitles, one.title],
        outcome: spoilt ? "FAILED" : OUTCOMES[one.status] || "SKIPPED",
        message: spoilt ? error : one.failureMessages.join("\n"),
        retries: Math.max((one.invocations || 1) - 1, 0),
        ...(this.times.get(one.fullName) ||
          { seconds: (one.duration || 0) / 1e3, tickSeconds: 1e-3 }),
      });
    }
    if (error && result.testResults.length === 0) {
      const message = error.replace(/^.*failed to run.*\n/, "");
      this.cases.push({ group, outcome: "FAILED", message });
    }
    this.began.clear();
    this.times.clear();
  }

  onRunComplete() {
    write(this.cases);
  }
};
