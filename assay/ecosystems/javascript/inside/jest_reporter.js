// A reporter for jest 20 and later. jest runs in band, so this is the tests' own process.
"use strict";
const { EXITED, guardExit, record } = require("./events.js");

const STATUSES = { passed: "passed", failed: "failed" };
const titles = (test) => [...test.ancestorTitles, test.title];

module.exports = class Reporter {
  onRunStart() {
    guardExit(
      () => this.running,
      (error) => (this.exit = error),
    );
  }

  onTestStart(file) {
    this.running = true;
    this.exit = null;
    record("started", file.path);
  }

  // Only jest-circus calls it. It tells which test exited, and keeps the passes that precede a crash.
  // It is called for each attempt of `jest.retryTimes`, so a failure waits for the file's own result.
  onTestCaseResult(file, test) {
    if (this.exit) record("failed", file.path, titles(test), [this.exit]);
    else if (test.status === "passed") record("passed", file.path, titles(test));
    this.exit = null;
  }

  onTestResult(file, result) {
    this.running = false;
    const swallowed = this.exit && !String(result.failureMessage).includes(EXITED);
    for (const test of result.testResults) {
      if (swallowed) record("failed", file.path, titles(test), [this.exit]);
      else record(STATUSES[test.status] || "skipped", file.path, titles(test), test.failureMessages || []);
    }
    const error = result.testExecError;
    if (error && !/must contain at least one test/.test(error.message)) {
      record("unloadable", file.path, [], [result.failureMessage || error]);
    }
    record("finished", file.path);
  }

  onRunComplete() {
    this.running = false;
  }

  getLastError() {}
};
