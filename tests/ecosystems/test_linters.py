"""Which linters a project's files configure, and how they are called. Nothing is run."""

import json
from datetime import date

import pytest

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.invocations import Automation
from assay.ecosystems.linting import LintedProject
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.records.lock import Lock

HOOKS = ".pre-commit-config.yaml"
CI = ".github/workflows/ci.yml"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    store = ObjectStore(tmp_path_factory.mktemp("store"))

    def build(files):
        texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
        entries = {path: Entry(FILE, store.write(text.encode())) for path, text in texts.items()}
        return Snapshot(store, store.edit(store.empty_tree, entries))

    yield build
    store.close()


@pytest.fixture
def linters(tree):
    def find(ecosystem, files, folder=""):
        lock = Lock(ecosystem=ecosystem, platform="linux-64")
        project = LintedProject(tree(files), folder, date(2024, 5, 6), lock, lambda path: "tests/" in path)
        return {each.name: each for each in ECOSYSTEMS[ecosystem].linters(project)}

    return find


def job(*steps):
    return {"jobs": {"lint": {"steps": list(steps)}}}


@pytest.mark.parametrize(
    ("ecosystem", "files", "expected"),
    [
        ("python", {"pyproject.toml": "[tool.ruff]\n[tool.isort]\n"}, {"ruff check", "isort"}),
        ("python", {"ruff.toml": "[format]\n", "setup.cfg": "\ufeff[mypy]\r\nstrict = 1\r\n"}, {"ruff check", "ruff format", "mypy"}),
        ("python", {"tox.ini": "[testenv:a]\ndeps =\n mypy\n isort\ncommands =\n style: black --check .\n"}, {"black"}),
        ("python", {"pyproject.toml": '[tool.tox.env.a]\ncommands = [["pyright"], ["ruff", "format"]]'}, {"pyright", "ruff format"}),
        ("python", {"noxfile.py": '@nox.session\ndef a(session):\n session.install("mypy")\n session.run("flake8", "src")'}, {"flake8"}),
        ("python", {"Makefile": "mypy: x\n\t@$(BIN)/flake8 src # && black .\n\tpip install isort\n"}, {"flake8"}),
        ("python", {CI: job({"name": "black", "run": "uv run --group isort mypy"}, {"run": "flake8 --exit-zero"})}, {"mypy"}),
        ("python", {HOOKS: {"repos": [{"repo": "local", "hooks": [{"id": "a", "entry": "python -m black"}]}]}}, {"black"}),
        ("python", {HOOKS: "repos: &a [*a, {hooks: 3}]", CI: "{", "pyproject.toml": "[", "Makefile": "\tx 'y\n"}, set()),
        ("go", {"go.mod": ""}, set()),
        ("go", {"Makefile": 'a:\n\ttest -z "$$(gofmt -l .)"\n\tgo vet ./...', ".golangci.yml": ""}, {"gofmt", "go vet", "golangci-lint"}),
        ("rust", {CI: "steps:\n- run: cargo +stable fmt --check\n# - run: cargo clippy\n"}, {"rustfmt"}),
        ("rust", {CI: job({"uses": "actions-rs/cargo@v1", "with": {"command": "clippy"}})}, {"clippy"}),
        ("javascript", {"package.json": {"devDependencies": {"eslint": "9", "typescript": "5"}}, ".prettierrc": ""}, set()),
        ("javascript", {"package.json": {"devDependencies": {"@biomejs/biome": "1"}, "scripts": {"a": "biome lint ."}}, "biome.json": ""}, {"biome lint"}),
        ("cpp", {"lib/.clang-format": ""}, {"clang-format"}),
    ],
)  # fmt: skip
def test_a_linter_counts_if_it_is_configured_or_called(linters, ecosystem, files, expected):
    assert set(linters(ecosystem, files)) == expected


def test_a_command_keeps_its_rules_and_its_paths_but_not_its_fixing(linters):
    files = {"Makefile": "a:\n\truff check --fix --select E,F --output-format full --config $(shell x) src\n"}
    ruff = linters("python", {**files, "src/a.py": "", "docs/conf.py": ""})["ruff check"]
    assert ruff.command.endswith('--force-exclude --select E,F "$@"')
    assert list(filter(ruff.covers, ["src/a.py", "src/new.py", "src/a.txt", "docs/conf.py"])) == [
        "src/a.py",
        "src/new.py",
    ]


def test_a_hook_gives_the_version_the_plugins_and_the_files(tree):
    text = """\
exclude: ^vendor/
repos:
- repo: https://example.invalid/flake8
  rev: 0123abc  # frozen: v6.1.0
  hooks:
  - {id: flake8, files: 'src/', additional_dependencies: [flake8-bugbear], args: [--max-line-length, 99]}
"""
    calls = Automation(tree({HOOKS: text})).invocations("flake8", "flake8", valued="--max-line-length")
    assert (calls.version, calls.options()) == ("6.1.0", "--max-line-length 99")
    assert calls.found[0].dependencies == ("flake8-bugbear",)
    assert list(filter(calls.covers, ["src/a.py", "vendor/src/a.py", "b.py"])) == ["src/a.py"]


def test_exclusions_hold_though_files_are_named(linters):
    files = {
        ".flake8": "[flake8]\nexclude = gen,./old\n",
        "pyproject.toml": "[tool.black]\nexclude = '/gen/'",
    }
    found, paths = linters("python", files), ["a/gen/x.py", "old/x.py", "a/old/x.py"]
    assert list(filter(found["flake8"].covers, paths)) == ["a/old/x.py"]
    assert list(filter(found["black"].covers, paths)) == ["old/x.py", "a/old/x.py"]


def test_mypy_checks_all_the_source_that_the_project_names_and_pyright_is_then_only_for_tools(linters):
    found = linters("python", {"pyproject.toml": '[tool.mypy]\nfiles = ["src", "tests"]\n[tool.pyright]'})
    assert (found["mypy"].takes, found["mypy"].command.split()[-1]) == ("nothing", "src")
    assert list(filter(found["mypy"].covers, ["src/a.py", "docs/conf.py"])) == ["src/a.py"]
    assert not found["pyright"].covers("src/a.py")


def test_the_nearest_settings_decide_where_a_linter_starts(linters):
    files = {"pyproject.toml": "[tool.black]\n[tool.ruff]", "pkg/pyproject.toml": "[tool.ruff]"}
    found = linters("python", files, "pkg")
    assert {name: each.folder for name, each in found.items()} == {"ruff check": "pkg", "black": ""}


@pytest.mark.parametrize(
    ("files", "specs"),
    [
        ({".golangci.yml": "linters: {}"}, ["1.*"]),
        ({".golangci.yml": 'version: "2"', CI: job({"uses": "golangci/golangci-lint-action@v8", "with": {"version": "latest"}})}, ["2.*"]),
        ({CI: job({"uses": "golangci/golangci-lint-action@v6", "with": {"version": "v1.59"}})}, ["1.59.*", "1.*"]),
    ],
)  # fmt: skip
def test_golangci_lint_is_the_pinned_one_or_one_that_reads_the_settings(linters, files, specs):
    assert [spec.split()[1] for spec in linters("go", files)["golangci-lint"].package.conda] == specs


def test_scripts_say_which_files_and_projects_are_checked(linters):
    scripts = {"a": "tsd && tsc -p tsconfig.js.json", "b": "prettier --check 'lib/**/*.{js,ts}'"}
    files = {
        "package.json": {"scripts": scripts, "devDependencies": {"typescript": "5", "prettier": "3"}},
        "tsconfig.js.json": '{"extends": "./tsconfig",\n// "checkJs": false\n}',
        "tsconfig.json": {"compilerOptions": {"checkJs": True}},
        "lib/a.js": "",
    }
    found = linters("javascript", files)
    assert "-p tsconfig.js.json" in found["tsc"].command
    assert found["tsc"].covers("lib/a.js")
    assert list(filter(found["prettier"].covers, ["lib/b/c.ts", "bin/a.js"])) == ["lib/b/c.ts"]


def checkstyle_pom(settings):
    plugin = f"<artifactId>maven-checkstyle-plugin</artifactId><configuration>{settings}</configuration>"
    return f"<project><build><plugins><plugin>{plugin}</plugin></plugins></build></project>"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pom.xml": "<project/>", "checkstyle.xml": "<module/>"}, set()),
        ({"pom.xml": checkstyle_pom("")}, {"checkstyle"}),
        ({"pom.xml": checkstyle_pom("<configLocation>shared/from-a-jar.xml</configLocation>")}, set()),
        ({"build.gradle.kts": "plugins {\n  checkstyle\n}", "config/checkstyle/checkstyle.xml": "<module/>"}, {"checkstyle"}),
        ({"build.gradle": "spotless { java { googleJavaFormat() } }"}, {"google-java-format"}),
    ],
)  # fmt: skip
def test_javas_linters_are_read_from_the_build(linters, files, expected):
    assert set(linters("java", files)) == expected


@pytest.mark.parametrize(
    ("severity", "rules"), [("error", ["TypeName"]), ("warning", ["TypeName", "Indent"])]
)
def test_checkstyle_counts_what_would_fail_the_build(linters, severity, rules):
    pom = checkstyle_pom(f"<violationSeverity>{severity}</violationSeverity>")
    report = """<?xml version="1.0"?><checkstyle><file name="/work/A.java">
        <error line="1" severity="error" message="a" source="checks.TypeNameCheck"/>
        <error line="2" severity="warning" message="b" source="checks.IndentCheck"/></file></checkstyle>"""
    assert [each.rule for each in linters("java", {"pom.xml": pom})["checkstyle"].read(report)] == rules
