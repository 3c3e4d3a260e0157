// finish_install.js STATE ENVIRONMENT WORK
// Runs the installed packages' own scripts, and points the project's packages at the work tree. Then it lays
// out STATE/links: the node_modules folders that a work tree gets, whose entries lead into ENVIRONMENT.
"use strict";
const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");

const [state, environment, work] = process.argv.slice(2);
const tree = `${state}/tree`;
const SCRIPT_SECONDS = 900;
// They fetch a browser or set up git hooks, which no test in the sandbox could use.
const POINTLESS = /^(puppeteer|cypress|playwright|electron|phantomjs|chromedriver|geckodriver|husky|core-js)/;
const MANAGER_FILES = [".modules.yaml", ".package-lock.json", ".yarn-integrity", ".cache"];

const list = (folder) =>
  fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => `${folder}/${name}`) : [];
const isGroup = (entry) => /^(@|\.bin$)/.test(path.basename(entry));
const entries = (modules) =>
  [].concat(...list(modules).map((entry) => (isGroup(entry) ? list(entry) : entry)));
const isFolder = (entry) => fs.lstatSync(entry).isDirectory();
const remove = (entry) => spawnSync("rm", ["-rf", entry]);

function manifest(folder) {
  try {
    return JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8")) || {};
  } catch {
    return {};
  }
}

function link(target, place) {
  fs.mkdirSync(path.dirname(place), { recursive: true });
  try {
    fs.symlinkSync(target, place);
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
  }
}

// The folders of the project's own packages.
function stubs(folder) {
  const inner = list(folder).filter((entry) => isFolder(entry) && !/\/(node_modules|\.yarn)$/.test(entry));
  return [...(fs.existsSync(`${folder}/package.json`) ? [folder] : []), ...[].concat(...inner.map(stubs))];
}

// Every package in a node_modules folder, at any depth, the deepest first.
function installed(modules) {
  const stored = list(`${modules}/.pnpm`).map((entry) =>
    entry.endsWith("/node_modules") ? entry : `${entry}/node_modules`,
  );
  const own = entries(modules).filter((entry) => !/\/\.[^/]*(\/[^/]*)?$/.test(entry.slice(modules.length)));
  const nested = [...stored, ...own.filter(isFolder).map((entry) => `${entry}/node_modules`)];
  return [...[].concat(...nested.map(installed)), ...own];
}

function runScripts(folder) {
  const { name, scripts = {} } = manifest(folder);
  const implied = fs.existsSync(`${folder}/binding.gyp`) && !scripts.install && !scripts.preinstall;
  const commands = ["preinstall", "install", "postinstall"].filter((script) => scripts[script]);
  const calls = [
    ...(implied ? [["explore", name, "--", "node-gyp", "rebuild"]] : []),
    ...commands.map((s) => ["run", s]),
  ];
  for (const call of POINTLESS.test(name) ? [] : calls) {
    const cwd = call[0] === "run" ? folder : folder.slice(0, folder.lastIndexOf("/node_modules/"));
    const done = spawnSync("npm", [call[0], "--ignore-scripts=false", ...call.slice(1)], {
      cwd,
      stdio: "inherit",
      timeout: SCRIPT_SECONDS * 1000,
    });
    if (done.status !== 0) return console.log(`The install script of ${name} failed.`);
  }
}

function mirror(modules) {
  for (const entry of entries(modules).filter((each) => !MANAGER_FILES.includes(path.basename(each)))) {
    const name = path.relative(tree, entry);
    link(`${environment}/tree/${name}`, `${state}/links/${name}`);
  }
}

// A manager links no program that is not there yet.
function linkPrograms(stub) {
  const { name, bin = {}, assayFolder } = manifest(stub);
  const programs = typeof bin === "string" ? { [path.basename(name || "")]: bin } : bin;
  for (const [program, file] of Object.entries(programs)) {
    link(
      path.join(work, assayFolder, file),
      path.join(state, "links", path.relative(tree, process.cwd()), "node_modules/.bin", program),
    );
  }
}

// Prisma writes its client beside its own package, which is read-only.
function moveGenerated(client) {
  const place = path.join(path.relative(tree, process.cwd()), "node_modules/.prisma");
  const beside = path.join(client, "../../.prisma");
  [beside, path.join(state, "links", place)].forEach(remove);
  fs.mkdirSync(path.join(state, "links", place), { recursive: true });
  link(path.join(work, place), beside);
}

const own = stubs(tree);
const packages = [].concat(...own.map((stub) => installed(`${stub}/node_modules`)));
const siblings = new Map(
  packages.map((entry) => [entry, manifest(entry).assayFolder]).filter(([, folder]) => folder !== undefined),
);
packages.filter((entry) => isFolder(entry) && !siblings.has(entry)).forEach(runScripts);
for (const [entry, folder] of siblings) {
  remove(entry);
  link(path.join(work, folder), entry);
}
fs.mkdirSync(`${state}/links`);
own.forEach((stub) => mirror(`${stub}/node_modules`));
own.filter((stub) => stub !== process.cwd()).forEach(linkPrograms);
if (JSON.parse(fs.readFileSync(`${state}/install.json`, "utf8")).prisma)
  packages.filter((entry) => entry.endsWith("/@prisma/client") && isFolder(entry)).forEach(moveGenerated);
// These name the user's registry.
for (const folder of [...own, `${state}/manager`]) {
  const named = [`${folder}/yarn.lock`, ...MANAGER_FILES.map((name) => `${folder}/node_modules/${name}`)];
  named.filter(fs.existsSync).forEach(remove);
}
