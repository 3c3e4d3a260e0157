// A reporter for node's own runner, in the process of the one file that is being tested.
"use strict";
const { isMainThread } = require("worker_threads");
const { EXITED, files, guardExit, record } = require("./events.js");

const [file] = files;
const passed = [];
let exit = null;
let exitReported = false;
let hasTests = false;

if (isMainThread && process.argv[1] === file) {
  // The processes that a test forks are not ours to watch.
  process.execArgv = process.execArgv.filter((option) => !option.includes(__filename));
  let running = true;
  guardExit(
    () => running && !/node:internal\/test_runner/.test(new Error().stack.split("\n")[3]),
    (error) => (exit = error),
  );
  process.once("beforeExit", () => {
    running = false;
    process.once("exit", () => {
      // As for `node --test`, a file with no tests is itself one.
      if (!hasTests && !exit && !process.exitCode) record("passed", file, ["(file)"]);
    });
  });
  process.once("exit", () => {
    if (exit && !exitReported) passed.forEach((titles) => record("failed", file, titles, [exit]));
  });
}

module.exports = async function* report(source) {
  const open = [];
  hasTests = true;
  for await (const { type, data } of source) {
    if (type === "test:start") open[data.nesting] = data.name;
    if (type === "test:diagnostic" && /^(Error|Warning)/.test(data.message)) yield `${data.message}\n`;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const titles = [...open.slice(0, data.nesting), data.name];
    const { error, type: kind } = data.details;
    const cause = error && (error.cause || error);
    exitReported = exitReported || String(cause && cause.message).includes(EXITED);
    if (kind === "suite") {
      if (error && error.failureType !== "subtestsFailed") record("unloadable", file, titles, [cause]);
    } else if (data.skip || data.todo) {
      record(
        "skipped",
        file,
        titles,
        [data.skip || data.todo].filter((reason) => reason !== true),
      );
    } else if (error) {
      record("failed", file, titles, [cause]);
    } else {
      passed.push(titles);
      record("passed", file, titles);
    }
    yield `${error ? "not ok" : "ok"} ${titles.join(" > ")}\n${error ? `${cause.stack || cause}\n` : ""}`;
  }
};
