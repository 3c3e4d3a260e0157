// The arguments that make each runner test just the given files, all of them, and report to us.
"use strict";
const fs = require("fs");
const path = require("path");

const ours = (name) => path.join(__dirname, name);
const upwards = (folder) => (folder === "/" ? [] : [folder, ...upwards(path.dirname(folder))]);

function argumentsFor(program, home, options, files) {
  // Runners refuse the options that they do not know yet.
  function since(name, major, minor, newer, older = []) {
    const manifest = upwards(home)
      .map((folder) => `${folder}/node_modules/${name}/package.json`)
      .find(fs.existsSync);
    const [first, second] = manifest ? require(manifest).version.split(".").map(Number) : [Infinity];
    return first > major || (first === major && second >= minor) ? newer : older;
  }

  switch (program) {
    case "jest":
      return [
        ...options,
        ...["--reporters=default", `--reporters=${ours("jest_reporter.js")}`, "--coverage=false", "--bail=0"],
        ...["--watchman=false", "--ci", "--runInBand", "--forceExit"],
        ...since(
          "jest",
          22,
          0,
          ["--runTestsByPath", ...files],
          files.map((file) => file.replace(/[^\w/]/g, "\\$&")),
        ),
      ];
    case "react-scripts":
      return ["test", ...argumentsFor("jest", home, options, files)];
    case "vitest":
      return [
        ...[
          "run",
          ...since(
            "vitest",
            1,
            0,
            files,
            files.map((file) => path.relative(home, file)),
          ),
          ...options,
        ],
        ...["--reporter=default", `--reporter=${ours("vitest_reporter.mjs")}`, "--allowOnly"],
        ...since("vitest", 0, 31, ["--coverage.enabled=false", "--bail=0"]),
        ...since("vitest", 1, 0, ["--typecheck.enabled=false"]),
      ];
    case "mocha":
    case "ts-mocha":
      return [
        "--require",
        ours("mocha_hooks.js"),
        ...since("mocha", 8, 0, ["--no-parallel"]),
        ...options,
        ...files,
      ];
    case "node":
      return [
        ...options,
        `--require=${ours("node_reporter.js")}`,
        `--test-reporter=${ours("node_reporter.js")}`,
        ...files,
      ];
    case "ava":
      return ["--tap", ...options, ...files.map((file) => path.relative(home, file))];
    case "tape":
      return [`--require=${ours("tape_hooks.js")}`, ...options, ...files];
    case "tap":
      return [...options.map((option) => option.replace("--node-arg=", "")), ...files];
    case "jasmine":
      return [...options, "--random=false", `--helper=${ours("jasmine_helper.js")}`, ...files];
    case "karma": // its first option is the project's file of settings
      return ["start", ours("karma_settings.js"), `--assay-settings=${options[0]}`, ...options.slice(1)];
    default:
      throw new Error(`This release of Assay has no runner ${program}`);
  }
}

module.exports = { argumentsFor, upwards };
