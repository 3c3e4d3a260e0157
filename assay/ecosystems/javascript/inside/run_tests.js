#!/usr/bin/env node
// assay-js-test [--from FOLDER] [NAME=VALUE...] RUNNER [OPTION...] -- FILE...
// Runs test files with the project's own runner, and leaves their outcomes in events.jsonl.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");

const KEPT_OUTPUT = 8000;
const words = process.argv.slice(2);
const project = process.cwd();
const home = path.resolve(words[0] === "--from" ? words.splice(0, 2)[1] : ".");
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "assay-"));
const report = path.join(process.env.ASSAY_REPORT_DIR || scratch, "events.jsonl");
const ours = (name) => path.join(__dirname, name);
const upwards = (folder) => (folder === "/" ? [] : [folder, ...upwards(path.dirname(folder))]);

// With CI set, runners compare snapshots and never write them.
const env = { ...process.env, CI: "true", ASSAY_JS_RUN: `${scratch}/run.json`, ASSAY_JS_SCRIPTS: __dirname };
env.PATH = [...upwards(home).map((folder) => `${folder}/node_modules/.bin`), env.PATH].join(":");
while (words[0].includes("=")) {
  const [name, ...value] = words.shift().split("=");
  env[name] = value.join("=");
}
const [program, ...options] = words.slice(0, words.indexOf("--"));
const selected = words.slice(words.indexOf("--") + 1).map((file) => path.resolve(file));

function atLeast(name, major, minor = 0) {
  const manifest = upwards(home).map((folder) => `${folder}/node_modules/${name}/package.json`).find(fs.existsSync);
  const [first, second] = manifest ? require(manifest).version.split(".").map(Number) : [Infinity];
  return first > major || (first === major && second >= minor);
}

const RUNNERS = {
  jest: (files) => [
    ...options,
    ...["--reporters=default", `--reporters=${ours("jest_reporter.js")}`, "--coverage=false", "--bail=0"],
    ...["--watchman=false", "--ci", "--runInBand", "--forceExit"],
    ...(atLeast("jest", 22) ? ["--runTestsByPath", ...files] : files.map((f) => f.replace(/[^\w/]/g, "\\$&"))),
  ],
  vitest: (files) => [
    ...["run", ...options, "--reporter=default", `--reporter=${ours("vitest_reporter.mjs")}`, "--allowOnly"],
    ...(atLeast("vitest", 0, 31) ? ["--coverage.enabled=false", "--bail=0"] : []),
    ...(atLeast("vitest", 1) ? ["--typecheck.enabled=false"] : []),
    "--run",
    ...files.map((file) => (atLeast("vitest", 1) ? file : path.relative(home, file))),
  ],
  mocha: (files) => [
    ...["--require", ours("mocha_hooks.js"), ...(atLeast("mocha", 8) ? ["--no-parallel"] : [])],
    ...options,
    ...files,
  ],
  node: (files) => {
    const reporter = ours("node_reporter.js");
    return [...options, `--require=${reporter}`, `--test-reporter=${reporter}`, ...files];
  },
  "react-scripts": (files) => ["test", ...RUNNERS.jest(files)],
  "ts-mocha": (files) => RUNNERS.mocha(files),
};

// Gives the exit code, the end of the output, and the kinds of event that each file got.
function run(files) {
  fs.writeFileSync(env.ASSAY_JS_RUN, JSON.stringify({ project, report, files }));
  const known = fs.statSync(report).size;
  const child = spawn(program, RUNNERS[program](files), { cwd: home, env, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  const show = (text) => {
    process.stdout.write(text);
    output = (output + text).slice(-KEPT_OUTPUT);
  };
  child.stdout.on("data", show);
  child.stderr.on("data", show);
  return new Promise((resolve) => {
    const finish = (code) => {
      const lines = fs.readFileSync(report).slice(known).toString().split("\n");
      const events = lines.filter((line) => line.endsWith('"]')).map((line) => JSON.parse(line));
      const kinds = (file) => events.filter(([, id]) => `${id}::`.startsWith(`${idOf(file)}::`)).map(([kind]) => kind);
      resolve({ code, output, kinds, silent: !events.length });
    };
    child.on("error", () => {
      show(`sh: ${program}: not found\n`);
      finish(127);
    });
    child.on("close", finish);
    child.on("exit", (code) => setTimeout(finish, 1000, code)); // a leftover process may hold the pipes
  });
}

const idOf = (file) => path.relative(project, file);

function blame(file, output) {
  const message = Buffer.from(output.replace(/\x1b\[[\d;]*m/g, "")).toString();
  fs.appendFileSync(report, `${JSON.stringify(["unloadable", idOf(file), message])}\n`);
}

// A crash costs only its own file: the others get another turn. A runner that was killed blames no file.
async function runAll(files) {
  const { code, output, kinds, silent } = await run(files);
  if (code === 0 && (silent || files.length === 1)) return;
  const left = files.filter((file) => !kinds(file).includes("finished"));
  if (files.length === 1 || (silent && code !== null)) {
    const explained = (file) => program === "node" && kinds(file).some((kind) => /failed|unloadable/.test(kind));
    if (code !== null && !NONE_FOUND.test(output)) left.filter((f) => !explained(f)).forEach((f) => blame(f, output));
    return;
  }
  const begun = left.filter((file) => kinds(file).length);
  const waiting = left.filter((file) => !begun.includes(file));
  for (const file of waiting.length < files.length ? begun : files) await runAll([file]);
  if (waiting.length && waiting.length < files.length) await runAll(waiting);
}

const NONE_FOUND = /^No tests? (files )?found/m;

async function main() {
  fs.appendFileSync(report, "");
  for (const files of program === "node" ? selected.map((file) => [file]) : [selected]) await runAll(files);
  process.exit(/^\["(failed|unloadable)"/m.test(fs.readFileSync(report, "utf8")) ? 1 : 0);
}

main();
