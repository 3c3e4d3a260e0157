// Required before a file of tape's tests. Its TAP names only assertions, so the tests are watched here.
"use strict";
const { dirname } = require("path");
const { isMainThread } = require("worker_threads");
const { files, guardExit, record } = require("./events.js");

const [file] = files;
const titles = new Map();
const open = [];
let ended = false;

function watch(test) {
  const own = titles.get(test) || [test.name];
  const fail = (problem) => own.forEach((_, last) => record("failed", file, own.slice(0, last + 1), [problem]));
  open.push(test);
  test.on("test", (inner) => titles.set(inner, [...own, inner.name]));
  test.on("result", (result) => {
    if (typeof result === "string" || result.ok || result.skip || result.todo) return;
    fail(result.error || result.name);
  });
  test.once("end", () => {
    open.splice(open.indexOf(test), 1);
    record(test._skip || test._todo ? "skipped" : "passed", file, own);
  });
}

// tape would let the process die, and the remaining tests with it.
function giveUp(error, test = open[open.length - 1]) {
  test.error(error);
  if (open.includes(test) && !test.calledEnd) test.end();
}

if (isMainThread && process.argv[1] === file) {
  // The processes that a test forks are not ours to watch.
  process.execArgv = process.execArgv.filter((option) => !option.includes(__filename));
  const { prototype } = require(require.resolve("tape", { paths: [dirname(file)] })).Test;
  const { run } = prototype;
  prototype.run = function () {
    watch(this);
    try {
      run.call(this);
    } catch (error) {
      giveUp(error, this);
    }
  };
  process.on("uncaughtException", (error) => {
    if (open.length) return giveUp(error);
    console.error(error);
    ended = true;
    process.exit(1);
  });
  guardExit(
    () => open.length && !ended,
    (error) => open[open.length - 1].error(error),
  );
  process.prependListener("exit", () => {
    if (!open.length && !ended) record("finished", file);
    ended = true;
  });
}
