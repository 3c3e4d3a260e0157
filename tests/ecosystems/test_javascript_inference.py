"""What is read from a JavaScript project's files, with nothing run."""

import json
from datetime import date

import pytest

from assay.config import EnvironmentSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView
from assay.ecosystems.javascript import environment, managers, prisma
from assay.ecosystems.javascript.halves import splice
from assay.ecosystems.javascript.packages import NodeWorkspace
from assay.ecosystems.paths import matcher
from assay.ecosystems.routing import test_half as half_of
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE

JS = ECOSYSTEMS["javascript"]
TEST = 'it("works", () => {});\n'


@pytest.fixture
def tree(tmp_path):
    store = ObjectStore(tmp_path)

    def build(files):
        texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
        entries = {path: Entry(FILE, store.write(text.encode())) for path, text in texts.items()}
        return Snapshot(store, store.edit(store.empty_tree, entries))

    return build


def subject(snapshot, *changed):
    is_test = matcher(half_of(snapshot).paths)
    return ChangeView(
        snapshot, snapshot, "2024-05-06", "", None, changed, (), (), is_test, EnvironmentSettings()
    )


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "eslint . && cross-env TZ=CET jest src --coverage -c conf/j.js"}, "TZ=CET jest -c conf/j.js"),
        ({"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"}, "NODE_OPTIONS=--experimental-vm-modules jest"),
        ({"test": "A=1 npm run -s m -- -r x", "m": "nyc --reporter=lcov _mocha -R dot -b 'test/*.js'"}, "A=1 mocha 'test/*.js' -r x"),
        ({"test": "istanbul cover _mocha -- --ui tdd"}, "mocha --ui tdd"),
        ({"test": "run-s test:*", "test:a": "mocha e2e -t 9", "test:b": "mocha test/unit"}, "mocha test/unit"),
        ({"test": "vitest run", "test:other-db": "DB=other npm test -- test/unit/a.js"}, "vitest"),
        ({"test": "vitest run", "test:unit": "UNIT=1 npm test -- test/unit"}, "UNIT=1 vitest"),
        ({"test": "npm test", "test:watch": "vitest -c w.ts", "unit": "yarn vitest run --dom"}, "vitest --dom"),
    ],
)  # fmt: skip
def test_the_test_script_gives_the_options(tree, scripts, expected):
    snapshot = tree({"package.json": {"scripts": scripts}, "test/unit/a.js": TEST})
    assert (
        JS.selection.select(subject(snapshot, "test/unit/a.js"), False).command
        == f'assay-js-test {expected} -- "$@"'
    )


@pytest.mark.parametrize("part", ["page", "server"])
def test_of_two_settings_files_the_one_that_includes_the_tests_is_used(tree, part):
    files = {
        "package.json": {"scripts": {"test": "vitest run --config page.ts && vitest run -c ./server.ts"}},
        "page.ts": "export default { test: { include: ['t/page/**/*.ts'], exclude: ['t/server/**'] } }",
        "server.ts": 'export default { test: { include: [\n  "t/server/*.test.ts",\n] } }',
        f"t/{part}/a.test.ts": TEST,
    }
    command = JS.selection.select(subject(tree(files), f"t/{part}/a.test.ts"), False).command
    assert f"{part}.ts --" in command


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        (["prisma/schema.prisma"], "generate "),
        (["db/schema.prisma", "prisma.config.ts"], "generate "),
        (["my db/schema.prisma"], "generate '--schema=my db/schema.prisma'"),
    ],
)
def test_prisma_is_told_its_schema_only_where_it_would_not_find_it(tree, files, ending):
    files = dict.fromkeys(files, "")
    [step] = prisma.steps(
        NodeWorkspace(tree({**files, "package.json": {"dependencies": {"prisma": "7"}}}), "")
    )
    assert step.endswith(f"{ending} </dev/null || :")
    assert not prisma.steps(NodeWorkspace(tree({**files, "package.json": {"name": "a"}}), ""))


def test_a_snapshot_selects_its_file_and_the_runner_starts_where_it_is_set_up(tree):
    files = {"package.json": {"name": "top"}, "jest.config.js": "", "lib/a/package.json": {"name": "a"}}
    snapshot = tree({**files, "lib/a/x.test.ts": TEST, "lib/a/y.test.ts": TEST})
    tests = JS.selection.select(subject(snapshot, "lib/a/__snapshots__/x.test.ts.snap"), False)
    assert (tests.project, tests.selection) == ("lib/a", ("x.test.ts",))
    assert tests.command.startswith("assay-js-test --from ../.. jest")


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, "mocha test --"), ({"spec": "test/a.js"}, "mocha --")]
)
def test_mocha_loads_its_default_folder_only_where_it_would(tree, settings, expected):
    snapshot = tree({"package.json": {"mocha": settings}, "test/a.js": TEST, "test/globals.js": ""})
    assert expected in JS.selection.select(subject(snapshot, "test/a.js"), False).command


def test_another_runner_is_our_gap(tree):
    snapshot = tree({"package.json": {}, "test.js": 'import test from "qunit";\ntest("a", (t) => t.pass());'})
    assert JS.selection.select(subject(snapshot, "test.js"), False).detail == "JavaScript tested with qunit"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("test/browser/a.js", "A=1 karma karma.conf.js"),
        ("test/both/a.js", "mocha test/both"),
        ("test/node/a.js", "mocha test/both"),
    ],
)
def test_karma_gets_only_the_files_that_need_a_browser(tree, path, expected):
    scripts = {"test": "A=1 MINIFY=1 karma start", "test:a": "A=1 karma start", "test:b": "mocha test/both"}
    files = {
        "package.json": {"scripts": scripts, "devDependencies": {"karma": "6", "mocha": "9"}},
        "karma.conf.js": "config.set({ files: ['{lib,}/test/{browser,both}/**/*.js'] })",
    }
    snapshot = tree({**files, **{f"test/{folder}/a.js": TEST for folder in ("browser", "both", "node")}})
    assert JS.selection.select(subject(snapshot, path), False).command == f'assay-js-test {expected} -- "$@"'
    everything = JS.selection.select(subject(snapshot, path), True).selection
    assert ("test/browser/a.js" in everything) == ("karma" in expected) == (len(everything) == 1)
    assert "karma.conf.*" in half_of(snapshot).mixed


@pytest.mark.parametrize(
    ("files", "major"),
    [
        ({}, 20),
        ({".nvmrc": "v15.2\n"}, 16),
        ({"package.json": {"engines": {"node": ">= 0.10.0"}}}, 20),
        ({"package.json": {"engines": {"node": "^14.17 || 16.x"}}}, 16),
        ({"package.json": {"engines": {"node": ">=12 <20"}}}, 18),
        ({"package.json": {"engines": {"node": "14 - 16"}}}, 16),
        ({"package.json": {"engines": {"node": "22.3.0"}}}, 22),
        ({"package.json": {"engines": {"node": "latest"}}}, 20),
        ({".nvmrc": "18", "a.test.js": "require('node:test')"}, 20),
    ],
)
def test_node_is_that_of_the_day_unless_the_project_says(tree, files, major):
    assert environment.node_series(tree({"a.js": "", **files}), "", date(2024, 5, 6)) == major


@pytest.mark.parametrize(
    ("files", "root"),
    [
        ({"package.json": {"workspaces": ["{apps,libs}/*"]}}, ""),
        ({"package.json": {"workspaces": ["libs/*", "!libs/a"]}}, "libs/a"),
        ({"package.json": {"devDependencies": {"jest": "29"}}}, ""),
        ({"package.json": {"devDependencies": {"jest": "29"}}, "libs/a/yarn.lock": ""}, "libs/a"),
    ],
)
def test_where_a_package_is_installed_from(tree, files, root):
    assert NodeWorkspace.around(tree({**files, "libs/a/package.json": {"name": "a"}}), "libs/a").root == root


@pytest.mark.parametrize(("locked", "followed"), [("^2", True), ("^1", False)])
def test_a_yarn_lock_that_lacks_a_members_dependency_is_not_followed(tree, locked, followed):
    files = {"package.json": {"workspaces": ["a"]}, "a/package.json": {"dependencies": {"ms": "^2"}}}
    workspace = NodeWorkspace(tree({**files, "yarn.lock": f"ms@{locked}:\n"}), "")
    assert bool(managers.manager(workspace).files) is followed


def test_package_json_is_split_by_key():
    def text(version, timeout, script):
        package = {
            "version": version,
            "scripts": {"build": version, "test": script},
            "jest": {"testTimeout": timeout},
        }
        return json.dumps(package, indent="\t") + "\n"

    old, odd = text("1", 5, "jest"), " " + text("1", 9, "jest -i")
    assert splice("package.json", old, text("2", 9, "jest -i")) == text("1", 9, "jest -i")
    assert splice("package.json", odd, text("2", 9, "jest -i")) == odd
    assert splice("package.json", old, odd) == odd
    assert splice("package.json", '{"jest": {"bail": 1}}', "{}") == "{}"
    assert splice("package.json", None, '{"name": "new"}') is None


@pytest.mark.parametrize(
    ("module", "lacking"),
    [
        ("left-pad", True),
        ("undeclared", True),
        ("./fresh", False),
        ("@app/fresh", False),
        ("own/fresh", False),
    ],
)
def test_a_module_that_the_fix_writes_is_no_missing_package(tree, module, lacking):
    snapshot = tree({"package.json": {"name": "own", "dependencies": {"left-pad": "1"}}, "src/fresh.ts": ""})
    assert bool(JS.need(f"Cannot find module '{module}' from 'a.test.ts'", subject(snapshot))) is lacking


def test_locks_lose_registries_and_keep_other_addresses():
    host, git = "https://registry.example.invalid/a/b", "git+https://example.invalid/c.git#1234"
    old = {"name": "x", "dependencies": {"c": {"version": git, "dependencies": {"@s/d": {"resolved": f"{host}/@s/d/-/d-1.0.0.tgz"}}}}}  # fmt: skip
    assert json.loads(managers.clean_npm_lock(json.dumps(old))) == {
        "dependencies": {"c": {"version": git, "dependencies": {"@s/d": {}}}}
    }
    yarn = '  resolved "{}/@s/d/-/d-1.0.0.tgz#ab"\n'
    assert managers.clean_yarn_lock(yarn.format(host)) == yarn.format("<registry>")
    pnpm = "  d@1:\n{}    engines: {{}}\n\n  e@1:\n{}\n  f@1: {{}}\n"
    notes = (f"    deprecated: |-\n      See\n\n      {host}\n", f"    deprecated: See {host}\n")
    assert managers.clean_pnpm_lock(pnpm.format(*notes)) == pnpm.format("", "")
