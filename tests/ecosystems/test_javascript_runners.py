"""Each runner, on the same awkward tests, in one workspace that has no lock file."""

import json

import pytest

import assay
from assay.history import Entry
from assay.history.store import FILE
from assay.sandbox import open_sandbox
from assay.trials.wider.faults import broken_among, message_of
from assay.workers import WorkerContext
from fixtures.history import History
from tests.projects import task_of

pytestmark = pytest.mark.extended

SOURCE = """export const half = (n{type}) => {half};
export const quit = () => {quit};
export const open = () => {open};
"""
BROKEN = {"half": "Math.floor(n / 2)", "quit": "process.exit(3)", "open": "JSON.parse('{')"}
FIXED = {"half": "n / 2", "quit": "0", "open": "0"}
TESTS = """{imports}
import assert from "node:assert";
import {{ half, open, quit }} from "./sums.js";

describe("sums é", () => {{
  it("halves", () => assert.equal(half(3), 1.5));
  it("stays", () => {{ quit(); }});
  it("is a neighbour", () => assert.equal(half(4), 2));
  it("never passes", () => assert.fail());
  it.skip("is skipped", () => {{}});
  {snapshots}
}});
describe("hooked", () => {{
  {before}(() => {{ open(); }});
  it("opens", () => {{}});
}});
"""
# Both tests may be tried three times. The first passes at its second try, and the other never does.
RETRIED = """{imports}
let tries = 0;
describe("retried", function () {{
  {allow}
  it("passes in the end", () => {{ if (++tries < 2) throw new Error("not yet"); }}{option});
  it("fails for good", () => {{ throw new Error("never"); }}{option});
}});
"""
RETRIES = {
    "jest": {
        "imports": 'import { jest } from "@jest/globals";',
        "allow": "jest.retryTimes(2);",
        "option": "",
    },
    "vitest": {"imports": "", "allow": "", "option": ", { retry: 2 }"},
    "mocha": {"imports": "", "allow": "this.retries(2);", "option": ""},
}
SNAPSHOTS = """it("matches", () => expect(half(5)).toMatchSnapshot());
  it("has no snapshot", () => expect(half(7)).toMatchSnapshot());"""
PACKAGES = {
    "jest": {
        "scripts": {"test": "eslint . && npm run unit -- --coverage", "unit": "NODE_OPTIONS=--experimental-vm-modules jest"},
        "jest": {"bail": 1, "transform": {}, "collectCoverage": True, "coverageThreshold": {"global": {"lines": 100}}},
        "devDependencies": {"jest": "^29.0.0"},
    },
    "vitest": {"scripts": {"test": "vitest --globals --bail 1 --coverage"}, "devDependencies": {"vitest": "^1.0.0"}},
    "mocha": {
        "scripts": {"test": "mocha --import=tsx --bail -R dot '*.test.ts'"},
        "devDependencies": {"mocha": "^10.3.0", "tsx": "^4.0.0"},
    },
    "node": {"scripts": {"test": "node --test --experimental-test-coverage"}},
}  # fmt: skip
HEADERS = {"jest": "// Jest Snapshot v1, https://goo.gl/fbAQLP", "vitest": "// Vitest Snapshot v1"}


def extension(runner):
    return "ts" if runner in ("vitest", "mocha") else "js"


def files(runner, fixed):
    end = extension(runner)
    source = SOURCE.format(type=": number" if end == "ts" else "", **(FIXED if fixed else BROKEN))
    package = {"name": f"with-{runner}", "type": "module", **PACKAGES[runner]}
    found = {"package.json": json.dumps(package), f"sums.{end}": source}
    if fixed:
        imports = 'import { before, describe, it } from "node:test";' if runner == "node" else ""
        snapshots, before = (SNAPSHOTS, "beforeAll") if runner in HEADERS else ("", "before")
        found[f"sums.test.{end}"] = TESTS.format(imports=imports, snapshots=snapshots, before=before)
        found[f"new.{end}"] = "export default 1;\n"
        found[f"new.test.{end}"] = f'{imports}\nimport "./new.js";\nit("loads", () => {{}});\n'
    if fixed and runner in RETRIES:
        found[f"retried.test.{end}"] = RETRIED.format(**RETRIES[runner])
    if fixed and runner in HEADERS:
        title = "sums é matches" if runner == "jest" else "sums é > matches"
        found[f"__snapshots__/sums.test.{end}.snap"] = f"{HEADERS[runner]}\n\nexports[`{title} 1`] = `2.5`;\n"
    if fixed and runner not in HEADERS:  # the quick runners show that a crash costs no other file
        crash = 'it("dies", () => { process.kill(process.pid, "SIGKILL"); });'
        found[f"crash.test.{end}"] = f"{imports}\n{crash}\n"
    return {f"packages/{runner}/{path}": text for path, text in found.items()}


@pytest.fixture(scope="module")
def suite(once):
    def mine(folder):
        history = History(folder / "repo", "2024-05-06")
        start = {path: text for runner in PACKAGES for path, text in files(runner, False).items()}
        history.commit("Start", {**start, "package.json": '{"workspaces": ["packages/*"]}'})
        for runner in PACKAGES:
            history.commit(runner, files(runner, True))
        assay.mine(history.folder, folder / "suite", sandbox="bwrap", jobs=1)

    return once("javascript-runners", mine) / "suite"


@pytest.mark.parametrize("runner", PACKAGES)
def test_each_test_gets_its_own_outcome(suite, runner):
    task, end = task_of(suite, runner), extension(runner)
    targets = ["sums é::halves", "sums é::stays", "hooked::opens", *["sums é::matches"] * (runner in HEADERS)]
    assert task["project"] == f"packages/{runner}"
    assert set(task["fail_to_pass"]) == {
        f"new.test.{end}::loads",
        *(f"sums.test.{end}::{t}" for t in targets),
    }
    retried = [f"retried.test.{end}::retried::passes in the end"] * (runner in RETRIES)
    assert task["pass_to_pass"] == [*retried, f"sums.test.{end}::sums é::is a neighbour"]


@pytest.mark.parametrize("runner", PACKAGES)
def test_a_failing_teardown_falls_on_its_tests(suite, cache, runner):
    loaded, file = assay.load_suite(suite), f"new.test.{extension(runner)}"
    task = loaded.task(task_of(suite, runner)["id"])
    imports = 'import { after, describe, it } from "node:test";' if runner == "node" else ""
    hook = f'{"afterAll" if runner in HEADERS else "after"}(() => {{ throw new Error("left open"); }});'
    text = f'{imports}\ndescribe("pool", () => {{ it("works", () => {{}}); {hook} }});\n'
    with open_sandbox(cache, "bwrap") as sandbox, loaded.objects(cache) as store:
        context = WorkerContext(cache, sandbox, store)
        tests = store.edit(
            task.test_tree, {f"{task.project}/{file}": Entry(FILE, store.write(text.encode()))}
        )
        plan = task.model_copy(update={"test_tree": tests, "selection": (file,)})
        checked = context.checker.check(
            plan, context.environments.build(loaded.lock(task)), task.solution_tree
        )
    test = f"{file}::pool::works"
    assert broken_among(checked, {test}) == {test}
    assert test in checked.report.statuses
    assert "left open" in message_of(checked, test)


def test_snapshots_go_with_the_tests(suite):
    folder = suite / "tasks" / task_of(suite, "jest")["id"]
    assert ".snap" in (folder / "tests.patch").read_text()
    assert ".snap" not in (folder / "solution.patch").read_text()


def test_one_lock_of_the_commits_day_serves_the_workspace(suite):
    loaded = assay.load_suite(suite)
    (key,) = {task_of(suite, runner)["environment"] for runner in PACKAGES}
    lock = loaded.lock(loaded.task(task_of(suite, "jest")["id"]))
    packages = json.loads(lock.files["tree/package-lock.json"])["packages"]
    assert lock.key == key
    assert packages["node_modules/vitest"]["version"] == "1.4.0"  # 1.5.0 came out on 11 April 2024
    assert all(
        "integrity" in each
        for path, each in packages.items()
        if "node_modules" in path and "link" not in each
    )
    assert "://" not in lock.model_dump_json()


def test_tests_that_work_only_from_the_workspaces_root(tmp_path):
    scripts = {"test": "node --test"}
    test = (
        'require("fs").readFileSync("shared.txt");\n'
        'require("node:test").test("{}", () => require("assert").ok({}));\n'
    )
    history = History(tmp_path / "repo", "2024-05-06")
    start = {
        "package.json": json.dumps({"workspaces": ["core"], "scripts": scripts}),
        "shared.txt": "",
        "core/package.json": json.dumps({"name": "core", "scripts": scripts}),
        "core/index.js": "exports.fixed = false;\n",
        "core/index.test.js": test.format("loads", "true"),
    }
    history.commit("Start", start)
    fix = {
        "core/index.js": "exports.fixed = true;\n",
        "core/index.test.js": test.format("is fixed", 'require(".").fixed'),
    }
    history.commit("Fix", fix)
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap", jobs=1)
    task = task_of(tmp_path / "suite", "Fix")
    assert (task["project"], task["fail_to_pass"]) == ("core", ["index.test.js::is fixed"])
