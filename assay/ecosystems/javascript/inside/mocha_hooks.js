// Required by mocha before any test. It loads the files one by one, so that a broken one sinks no other.
"use strict";
const { readFileSync } = require("fs");
const { resolve } = require("path");
const { files, guardExit, idOf, realExit, record } = require("./events.js");

const exported = require(require.resolve("mocha", { paths: [process.cwd()] }));
const Mocha = exported.prototype ? exported : exported.default;
const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
const DECLARES_TESTS = /^\s*(describe|it|test|suite|specify|context)(\.\w+)*\s*\(/m;
const { setTimeout, clearTimeout } = global; // taken now, as tests may fake them
const limit = process.env.ASSAY_TEST_SECONDS * 1000; // NaN, for a check that has none
const slow = (process.env.ASSAY_SLOW_TESTS || "").split("\n");
const OVERRAN = "The test was stopped at its time limit.";
let loading = false;
let current = null;

const titles = (node) => (node.parent ? [...titles(node.parent), node.title] : []);
const note = (status, test, problems) => record(status, resolve(test.file || ""), titles(test), problems);
guardExit(
  () => loading || current,
  (error) => current && note("failed", current, [error]),
);

// The project's settings may name other files. Those without tests stay, as they set up globals and hooks.
function* eachFile(mocha) {
  const all = [...new Set(mocha.files.map((file) => resolve(file)))];
  mocha.suite.bail(false);
  mocha.options.bail = false;
  loading = true;
  for (const file of all.filter((f) => files.includes(f) || !DECLARES_TESTS.test(readFileSync(f, "utf8")))) {
    mocha.files = [file];
    yield file;
  }
  loading = false;
}

// A file that breaks half-way may leave a `describe` open around the next ones, so the run starts again.
function checkpoint(mocha, file) {
  const { suites, tests } = mocha.suite;
  const [suiteCount, testCount] = [suites.length, tests.length];
  return (error) => {
    console.error(error);
    record("unloadable", file, [], [error]);
    record("finished", file);
    if (suites.length > suiteCount || tests.length > testCount) realExit(1);
  };
}

Mocha.prototype.loadFiles = function (done) {
  for (const file of eachFile(this)) {
    const giveUp = checkpoint(this, file);
    try {
      loadFiles.call(this);
    } catch (error) {
      giveUp(error);
    }
  }
  if (done) done();
};

if (loadFilesAsync) {
  Mocha.prototype.loadFilesAsync = async function (...options) {
    for (const file of eachFile(this))
      await loadFilesAsync.apply(this, options).catch(checkpoint(this, file));
  };
}

function testsOf(suite) {
  return suite.tests.concat(...suite.suites.map(testsOf));
}

// A test that waits can be stopped. One that keeps the processor can only be failed afterwards.
function limitEachTest(runner) {
  let timer = null;
  for (const test of testsOf(runner.suite))
    if (slow.includes(idOf(resolve(test.file || ""), titles(test)))) test.pending = true;
  runner.on("test", (test) => {
    timer = setTimeout(() => test.callback && test.callback(new Error(OVERRAN)), limit);
  });
  runner.on("test end", () => clearTimeout(timer));
  runner.on("pass", (test) => test.duration > limit && note("failed", test, [OVERRAN]));
}

function listen(runner) {
  let last = null;
  if (limit) limitEachTest(runner);
  // The rest that end as pending have called `this.skip()`, which depends on something.
  const declaredSkips = new Set(testsOf(runner.suite).filter((test) => test.pending || !test.fn));
  runner.on("test", (test) => {
    current = last = test;
    record("started", resolve(test.file || ""));
  });
  runner.on("test end", () => (current = null));
  runner.on("pass", (test) => note("passed", test));
  runner.on("pending", (test) => {
    note("skipped", test, declaredSkips.has(test) ? [] : ["it calls this.skip()"]);
  });
  runner.on("fail", (failed, error) => {
    current = null;
    if (failed.type !== "hook") return note("failed", failed, [error]);
    if (last && /^"after/.test(failed.title)) note("failed", last, [error]);
    // mocha gives up on the rest of the suite.
    for (const test of testsOf(failed.parent))
      if (!test.state && !test.pending) note("failed", test, [error]);
  });
  runner.on("end", () => {
    files.forEach((file) => record("finished", file));
    realExit(0); // a test may have left a server open
  });
}

Mocha.prototype.run = function (...options) {
  const Spec = Mocha.reporters.Spec;
  this._reporter = function Reporter(runner, settings) {
    new Spec(runner, settings);
    listen(runner);
  };
  return run.apply(this, options);
};
