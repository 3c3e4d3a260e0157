// A reporter for vitest. Its hooks were renamed in version 3, but the tree of tasks has kept its shape.
import { createRequire } from "module";

const { record } = createRequire(process.env.ASSAY_JS_RUN)(`${process.env.ASSAY_JS_SCRIPTS}/events.js`);
const STATES = { pass: "passed", fail: "failed" };
const errorsOf = ({ result }) => (result && (result.errors || (result.error && [result.error]))) || [];

function walk(file, task, titles, inherited) {
  const errors = [...errorsOf(task), ...inherited];
  if (task.tasks) {
    const real = errors.filter((error) => !/^No test (suite )?found/.test(error.message));
    if (real.length && !task.tasks.length) record("unloadable", file, titles, real);
    task.tasks.forEach((child) => walk(file, child, [...titles, child.name], real));
  } else if (inherited.length && task.mode === "run") {
    record("failed", file, titles, errors); // a hook of its suite failed
  } else if (task.mode !== "run" || (task.result && task.result.state !== "run")) {
    const status = STATES[task.result && task.result.state] || "skipped";
    record(status, file, titles, status === "failed" ? errors : []);
  }
}

export default class Reporter {
  // vite serves only the files under the project, and the real node_modules are elsewhere.
  onInit(vitest) {
    for (const project of vitest.projects || [vitest]) {
      const { allow } = (project.vite || project.server).config.server.fs;
      if (allow) allow.push("/");
    }
  }

  onFinished(files = []) {
    for (const file of files) {
      walk(file.filepath, file, [], []);
      record(file.result && /pass|fail|skip/.test(file.result.state) ? "finished" : "started", file.filepath);
    }
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
