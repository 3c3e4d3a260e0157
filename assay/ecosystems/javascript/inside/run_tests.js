#!/usr/bin/env node
// assay-js-test [--from FOLDER] [--compiled FOLDER] [NAME=VALUE...] RUNNER [OPTION...] -- FILE...
// Runs test files with the project's own runner, and leaves their outcomes in events.jsonl.
// $ASSAY_JS_FROM outranks --from.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { argumentsFor, upwards } = require("./runners.js");

const KEPT_OUTPUT = 8000;
const NONE_FOUND = /^No tests? (files )?found/m;
const FILE_BY_FILE = ["node", "ava", "tape", "tap", "jasmine", "karma"];
const PLAIN_SCRIPTS = ["tape", "tap"]; // node runs their tests
const PRINTS_TAP = ["ava", "tap"];
// ava's plan counts what it printed, so only these show that some tests had no turn.
const AVA_GAVE_UP =
  /^not ok \d+ - (\S+ exited (with|due)|Exited because|Uncaught|No tests found|\d+ tests? remain|.*\bhook\b)/m;

const words = process.argv.slice(2);
const option = (name) => (words[0] === name ? words.splice(0, 2)[1] : null);
const from = option("--from");
const home = path.resolve(process.env.ASSAY_JS_FROM || from || ".");
const compiled = option("--compiled");
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "assay-"));
const report = path.join(process.env.ASSAY_REPORT_DIR || scratch, "events.jsonl");

// With CI set, runners compare snapshots and never write them.
const env = { ...process.env, CI: "true", ASSAY_JS_RUN: `${scratch}/run.json`, ASSAY_JS_SCRIPTS: __dirname };
env.PATH = [...upwards(home).map((folder) => `${folder}/node_modules/.bin`), env.PATH].join(":");
while (words[0].includes("=")) {
  const [name, ...value] = words.shift().split("=");
  env[name] = value.join("=");
}
const [program, ...options] = words.slice(0, words.indexOf("--"));
const ids = {}; // by the file that runs
let runnerFailed = false; // as it can with no test to blame: in a global teardown, or for an unhandled error

// The compiler drops some of the leading folders of a file's path.
function emitted(file) {
  const parts = path
    .relative(home, file)
    .replace(/\.([cm]?)tsx?$/, ".$1js")
    .split("/");
  return parts.map((_, dropped) => path.resolve(home, compiled, ...parts.slice(dropped))).find(fs.existsSync);
}

function blame(id, output) {
  const message = Buffer.from(output.replace(/\x1b\[[\d;]*m/g, "")).toString();
  fs.appendFileSync(report, `${JSON.stringify(["unloadable", id, message])}\n`);
}

// Gives the exit code, the end of the output, and the events that the run wrote.
function run(files) {
  fs.writeFileSync(env.ASSAY_JS_RUN, JSON.stringify({ report, files, ids }));
  const known = fs.statSync(report).size;
  const settings = { cwd: home, env, stdio: ["ignore", "pipe", "pipe"] };
  const command = PLAIN_SCRIPTS.includes(program) ? "node" : program;
  const child = spawn(command, argumentsFor(program, home, options, files), settings);
  const printed = [];
  let output = "";
  const show = (text) => {
    process.stdout.write(text);
    output = (output + text).slice(-KEPT_OUTPUT);
  };
  child.stdout.on("data", show);
  if (PRINTS_TAP.includes(program)) child.stdout.on("data", (bytes) => printed.push(bytes));
  child.stderr.on("data", show);
  return new Promise((resolve) => {
    child.on("error", () => {
      show(`sh: ${program}: not found\n`);
      resolve(127);
    });
    child.on("close", resolve);
    child.on("exit", (code) => setTimeout(resolve, 1000, code)); // a leftover process may hold the pipes
  }).then((code) => {
    const lines = fs.readFileSync(report).slice(known).toString().split("\n");
    return {
      code,
      output,
      printed: Buffer.concat(printed).toString(),
      events: lines.filter((line) => /^\[".*"\]$/s.test(line)).map((line) => JSON.parse(line)),
    };
  });
}

// A crash costs only its own file: the others get another turn. A runner that was killed blames no file.
async function runAll(files) {
  const { code, output, printed, events } = await run(files);
  if (code !== 0 && !NONE_FOUND.test(output)) runnerFailed = true;
  if (PRINTS_TAP.includes(program)) {
    const id = ids[files[0]];
    fs.appendFileSync(report, `${JSON.stringify(["tap", id, code === null ? -1 : code, printed])}\n`);
    if (code && (!/^(not )?ok /m.test(printed) || (program === "ava" && AVA_GAVE_UP.test(printed)))) blame(id, output);
    return;
  }
  const has = (file, kinds) =>
    events.some(([kind, id]) => kinds.test(kind) && id.split("::")[0] === ids[file]);
  const left = files.filter((file) => !has(file, program === "node" ? /failed|unloadable/ : /finished/));
  if (files.length === 1 || (!events.length && code !== null)) {
    if (code && !NONE_FOUND.test(output)) left.forEach((file) => blame(ids[file], output));
    return;
  }
  const waiting = events.length ? left.filter((file) => !has(file, /./)) : [];
  for (const file of left.filter((each) => !waiting.includes(each))) await runAll([file]);
  if (waiting.length) await runAll(waiting);
}

async function main() {
  fs.appendFileSync(report, "");
  for (const id of words.slice(words.indexOf("--") + 1)) {
    const file = compiled && /\.[cm]?tsx?$/.test(id) ? emitted(id) : path.resolve(id);
    if (file) ids[file] = id;
    else blame(id, `${id} was not compiled into ${compiled}`);
  }
  const files = Object.keys(ids);
  if (FILE_BY_FILE.includes(program)) for (const file of files) await runAll([file]);
  else if (files.length) await runAll(files);
  const failed = /^\["(failed|unloadable)"/m.test(fs.readFileSync(report, "utf8"));
  process.stdout.write("", () => process.exit(failed || runnerFailed ? 1 : 0));
}

main();
