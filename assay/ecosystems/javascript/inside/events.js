// What the reporters share: the report, a JSON list a line, and a guard against `process.exit`.
"use strict";
const { openSync, readFileSync, writeSync } = require("fs"); // taken now, as tests may mock them
const { inspect } = require("util");
const { stringify } = JSON;

const LONGEST_MESSAGE = 8000;
const EXITED = "The test called process.exit";
const run = JSON.parse(readFileSync(process.env.ASSAY_JS_RUN, "utf8"));
const report = openSync(run.report, "a");
const realExit = process.exit.bind(process);

function describe(problem) {
  if (typeof problem === "string") return problem;
  if (!problem || !(problem.stack || problem.message)) return inspect(problem);
  const stack = String(problem.stack || "");
  return stack.includes(problem.message) ? stack : `${problem.message}\n${stack}`;
}

const idOf = (file, titles) => [run.ids[file], ...titles].join("::");

// `file` is absolute. An event with no titles is about the whole file.
function record(status, file, titles = [], problems = []) {
  if (!run.files.includes(file)) return;
  const id = idOf(file, titles);
  const message = problems
    .map(describe)
    .join("\n")
    .replace(/\x1b\[[\d;]*m/g, "")
    .slice(0, LONGEST_MESSAGE);
  const wellFormed = (text) => Buffer.from(text).toString();
  writeSync(report, `${stringify([status, wellFormed(id), wellFormed(message)])}\n`);
}

// While `isTesting()`, an exit throws, and so costs one test. `onExit` must see to it that a test fails even
// if the error is caught.
function guardExit(isTesting, onExit) {
  process.exit = function exit(code) {
    if (!isTesting()) realExit(...arguments);
    const error = new Error(`${EXITED}(${code === undefined ? "" : code})`);
    onExit(error);
    throw error;
  };
}

module.exports = { EXITED, files: run.files, guardExit, idOf, realExit, record };
