// The project's settings for karma, narrowed to one file of tests, with our own browser and reporter.
"use strict";
const fs = require("fs");
const path = require("path");
const { files, record } = require("./events.js");

const [file] = files;
const DECLARES_TESTS = /^\s*(describe|it|test|suite|specify|context|QUnit\.test)(\.\w+)*\s*\(/m;
const NEVER = 24 * 3600 * 1000; // the check has its own limit, and a busy machine must fail no test
const PREFERENCES = {
  "browser.shell.checkDefaultBrowser": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.disable_open_during_load": false,
  "dom.ipc.processPrelaunch.enabled": false,
  "dom.max_script_run_time": 0,
  "extensions.autoDisableScopes": 0,
  "fission.autostart": false,
  "focusmanager.testmode": true, // a window that nobody sees gets no focus events otherwise
  "network.manage-offline-status": false,
};
const resolve = (name, from) => require.resolve(name, { paths: [from] });
let isListed = false; // otherwise an entry file loads it, with all the other tests

function Browser(baseBrowserDecorator) {
  baseBrowserDecorator(this);
  this.name = "Firefox";
  this._start = (url) => {
    const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
    const profile = fs.mkdtempSync("/tmp/firefox-");
    fs.writeFileSync(path.join(profile, "user.js"), lines.join(""));
    process.env.MOZ_DISABLE_CONTENT_SANDBOX = "1"; // it cannot nest its own in ours
    this._execCommand("firefox", ["--headless", "--no-remote", "--profile", profile, url]);
  };
}

function Reporter() {
  const source = fs.readFileSync(file, "utf8");
  let count = 0;
  this.onSpecComplete = (browser, { suite, description, skipped, success, log }) => {
    const titles = [...suite, description];
    count += 1;
    if (!isListed && !source.includes(titles[0])) return;
    record(skipped ? "skipped" : success ? "passed" : "failed", file, titles, success ? [] : log);
  };
  this.onRunComplete = (browsers, { error, disconnected }) => {
    if (count && !error && !disconnected) record("finished", file);
  };
}

function isTest(other) {
  if (other.includes("/node_modules/")) return false;
  return /[._-](test|spec)\.\w+$/.test(other) || DECLARES_TESTS.test(fs.readFileSync(other, "utf8"));
}

// Bundlers read `files` for themselves, so the other tests are taken out of it, not put in `exclude`.
function narrowed(entry, base) {
  const given = typeof entry === "string" ? { pattern: entry } : entry;
  if (given.included === false || /^\w+:\/\//.test(given.pattern)) return [entry];
  const glob = require(resolve("glob", path.dirname(resolve("karma", process.cwd()))));
  const found = glob.sync(path.resolve(base, given.pattern), { nodir: true }).map((each) => path.resolve(each));
  const kept = found.filter((each) => each === file || !isTest(each));
  isListed = isListed || kept.includes(file);
  return kept.length === found.length ? [entry] : kept.map((pattern) => ({ ...given, pattern }));
}

function override(config, folder) {
  config.basePath = path.resolve(folder, config.basePath || "");
  config.files = [].concat(...config.files.map((entry) => narrowed(entry, config.basePath)));
  config.plugins.push({ "launcher:Assay": ["type", Browser], "reporter:assay": ["type", Reporter] });
  Object.assign(config, { browsers: ["Assay"], reporters: ["dots", "assay"], customLaunchers: {} });
  Object.assign(config, { singleRun: true, autoWatch: false, hostname: "localhost", colors: false });
  Object.assign(config, { captureTimeout: 0, browserNoActivityTimeout: NEVER, pingTimeout: NEVER });
  config.set({ browserSocketTimeout: NEVER, client: { mocha: { bail: false }, jasmine: { random: false } } });
}

module.exports = (config) => {
  const settings = path.resolve(config.assaySettings);
  if (settings.endsWith(".ts")) require(resolve("ts-node/register", process.cwd()));
  const exported = require(settings);
  const result = (exported.default || exported)(config);
  const finish = () => override(config, path.dirname(settings));
  return result && typeof result.then === "function" ? result.then(finish) : finish();
};
