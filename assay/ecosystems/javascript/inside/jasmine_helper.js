// A helper that jasmine loads before the one file of specs that it is given.
"use strict";
const { files, guardExit, record } = require("./events.js");

const [file] = files;
const STATUSES = { passed: "passed", failed: "failed" };
const suites = [];
let current = null;

guardExit(
  () => current,
  (error) => record("failed", file, current, [error]),
);

// What fails outside a spec: a `describe` that throws, or a hook of the whole suite.
function blame({ failedExpectations = [] } = {}) {
  if (failedExpectations.length) record("unloadable", file, suites, failedExpectations);
}

jasmine.getEnv().addReporter({
  suiteStarted: (suite) => void suites.push(suite.description),
  specStarted: (spec) => void (current = [...suites, spec.description]),
  specDone(spec) {
    if (spec.description === "encountered a declaration exception") blame(spec);
    else record(STATUSES[spec.status] || "skipped", file, current, spec.failedExpectations);
    current = null;
  },
  suiteDone(suite) {
    blame(suite);
    suites.pop();
  },
  jasmineDone(result) {
    blame(result);
    record("finished", file);
  },
});
