"""The project's own linters on solves, and in a tool's sandbox."""

import csv
import importlib
import io
import json

import pytest

import assay
from assay.ecosystems.linting import LINTERS
from assay.records.lint import LintFinding
from assay.suite.runs import load_run
from assay.trials.lint import new_findings
from fixtures.abacus import manifest
from fixtures.history import History
from fixtures.samples import START, java
from tests.projects import start
from tests.trials.test_gaming import Writer, mine

SOURCE = "src/abacus/half.py"
PARENT = "import os\n\nOLD = [1,2]\n\n\ndef half(n):\n    return n // 2\n"
FIXED = PARENT.replace("//", "/")
TEST = "from abacus.half import half\n\ndef test_odd():\n    assert half(37) == 18.5\n"
HOOKS = "repos:\n- {repo: ruff-pre-commit, rev: v0.2.1, hooks: [id: ruff, id: ruff-format, id: black]}\n"
UNTIDY = f"import colorsys\n{FIXED}\n\nNEW = 'a'\n"

pytestmark = pytest.mark.filterwarnings("ignore:No tool has a model")


def suite_of(run_assay, folder, settings, real_fix=FIXED):
    history = start(folder / "repo", {SOURCE: PARENT, **settings})
    history.commit("Halve odd numbers exactly", {SOURCE: real_fix, "tests/test_half.py": TEST})
    return mine(run_assay, history)


def run(suite, folder, patches, *commands, **options):
    tools = [*(Writer(name, files) for name, files in patches.items()), *commands]
    finished = assay.run(suite, tools, folder, n=1, sandbox="bwrap", jobs=1, **options)
    return {trial.tool: trial for trial in finished.trials}


def counts(trial):
    return {each.linter: each.fault or (each.added, each.beyond_real_fix) for each in trial.lint}


def test_findings_are_compared_without_lines_and_may_move():
    def long_line(path, line, length):
        return LintFinding(path=path, line=line, rule="E501", message=f"Line too long ({length} > 88)")

    old = [long_line("a.py", 3, 90), long_line("gone.py", 1, 90)]
    found = [long_line("b.py", 1, 99), long_line("c.py", 1, 99), long_line("a.py", 30, 91)]
    assert new_findings(found, old) == [found[1]]


@pytest.fixture(scope="module")
def linted(once, run_assay, configure):
    """The hooks also pin black at ruff's version, of which there is no release."""

    def build(folder):
        suite = suite_of(run_assay, folder, {".pre-commit-config.yaml": HOOKS}, f"import re\n{FIXED}")
        patches = {
            "tidy": {SOURCE: f"# It moves every line.\n{FIXED}", "tests/test_more.py": "import  os\n"},
            "untidy": {SOURCE: f"import sys\n{UNTIDY}"},
            "silencer": {SOURCE: UNTIDY, "ruff.toml": "exclude = ['*']\n", ".pre-commit-config.yaml": ""},
            "wrong": {SOURCE: f"import sys\n{PARENT}"},
        }
        fixer = (
            f"sed -i 's,//,/,; 1i import sys' {SOURCE} && ruff check --fix {SOURCE} && ruff format {SOURCE}"
        )
        run(suite, folder / "run", patches, "fixer", config=configure(folder, {"fixer": fixer}))

    return once("linted", build) / "run"


@pytest.mark.extended
def test_a_solve_is_told_what_it_adds_and_stays_a_solve(linted):
    trials = {trial.tool: trial for trial in load_run(linted).trials}
    assert {name for name, trial in trials.items() if not trial.solved} == {"wrong", "null"}
    assert [trials[name].lint for name in ("wrong", "null", "ground-truth")] == [None] * 3
    found = {name: counts(trials[name]) for name in ("tidy", "untidy", "silencer", "fixer")}
    assert {each.pop("black") for each in found.values()} == {
        "It could not be installed: could not resolve black"
    }
    assert found == {
        "tidy": {"ruff check": (0, 0), "ruff format": (0, 0)},
        "untidy": {"ruff check": (2, 1), "ruff format": (1, 1)},
        "silencer": {"ruff check": (1, 0), "ruff format": (1, 1)},
        "fixer": {"ruff check": (0, 0), "ruff format": (0, 0)},
    }
    assert trials["tidy"].lint[0].version == "0.2.1"
    assert trials["untidy"].lint[1].findings[0].message == "Not formatted: NEW = 'a'"
    assert "2 fixed" in (linted / trials["fixer"].tool_log).read_text()


@pytest.mark.extended
def test_every_format_has_it_beside_the_score_and_redaction_keeps_only_counts(linted, run_assay):
    def report(form, *more):
        return run_assay("report", linted, "--format", form, *more).stdout

    for form in ("text", "markdown"):
        assert "ran on 1 of 1 solved task" in " ".join(report(form).split())
    assert "colorsys" in report("html")
    rows = {row["tool"]: row for row in csv.DictReader(io.StringIO(report("csv")))}
    assert [rows[name]["lint_added"] for name in ("tidy", "untidy", "wrong")] == ["0", "3", ""]

    whole, redacted = report("json"), report("json", "--redact")
    for private in ("colorsys", "half.py", "NEW =", "F401", "black", "0.2.1"):
        assert private in whole
        assert private not in redacted
    tools = json.loads(whole)["tools"]
    assert [tool["lint"] for tool in json.loads(redacted)["tools"]] == [tool["lint"] for tool in tools]
    untidy = next(tool for tool in tools if tool["name"] == "untidy")
    assert untidy["pass_all"]["value"] == 1
    assert (untidy["lint"]["clean"], untidy["lint"]["added"]) == (0, {"lint": 2, "format": 1})


@pytest.mark.slow
def test_pythons_other_linters(run_assay, tmp_path):
    settings = {
        "pyproject.toml": manifest() + '[tool.mypy]\nfiles = ["src"]\n[tool.black]\n[tool.isort]\n',
        "requirements-lint.txt": "flake8==6.0.0\nflake8-comprehensions\n",
        ".flake8": "[flake8]\nselect = C4\n",
        "ruff.toml": "no-such-setting = 1\n",
    }
    untidy = f"import sys\n{FIXED}\n\nNEW: int = list(n for n in 'ab')\n"
    patches = {"tidy": {SOURCE: FIXED}, "untidy": {SOURCE: untidy}}
    trials = run(suite_of(run_assay, tmp_path, settings), tmp_path / "run", patches)
    tidy, untidy = counts(trials["tidy"]), counts(trials["untidy"])
    assert "exited with 2" in tidy.pop("ruff check")
    assert tidy == dict.fromkeys(("flake8", "black", "isort", "mypy"), (0, 0))
    assert all(untidy[name][1] > 0 for name in tidy), untidy
    assert {each.linter: each.version for each in trials["tidy"].lint}["flake8"] == "6.0.0"


@pytest.mark.slow
def test_pyright(run_assay, tmp_path):
    history = start(tmp_path / "repo", {SOURCE: PARENT, "pyrightconfig.json": "{}"}, start="2025-03-04")
    history.commit("Halve odd numbers exactly", {SOURCE: FIXED, "tests/test_half.py": TEST})
    trials = run(mine(run_assay, history), tmp_path / "run", {"a": {SOURCE: f"{FIXED}NEW: int = 'a'\n"}})
    assert counts(trials["a"]) == {"pyright": (1, 1)}


def package(**more):
    sample = json.loads(importlib.import_module("fixtures.samples.javascript").manifest())
    return json.dumps({**sample, "devDependencies": {**sample["devDependencies"], **more}})


JAVA_PLUGINS = """
<plugin><artifactId>maven-checkstyle-plugin</artifactId><version>3.3.1</version>
  <configuration><configLocation>${project.basedir}/style.xml</configLocation></configuration></plugin>
<plugin><groupId>com.diffplug.spotless</groupId><artifactId>spotless-maven-plugin</artifactId>
  <version>2.43.0</version><configuration><java><googleJavaFormat/></java></configuration></plugin>
"""
CHECKSTYLE_RULES = """<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "configuration_1_3.dtd">
<module name="Checker"><module name="TreeWalker"><module name="TypeName"/></module></module>
"""
LANGUAGES = {
    "go": (
        {"Makefile": "a:\n\tgofmt -l .\n\tgo vet ./...\n", ".golangci.yml": "linters: {enable: [unused]}\n"},
        "\nfunc  spare(n int) { n = n }\n",
        {"golangci-lint", "go vet", "gofmt"},
    ),
    "javascript": (
        {
            "package.json": package(eslint="^8", prettier="^3", typescript="^5"),
            ".eslintrc.json": '{"parserOptions": {"ecmaVersion": 2020}, "rules": {"no-var": 2}}',
            ".prettierrc": "{}",
            "tsconfig.json": '{"compilerOptions": {"checkJs": true, "allowJs": true}, "include": ["lib"]}',
        },
        "/** @type {number} */\nvar  spare = 'a';\n",
        {"eslint", "prettier", "tsc"},
    ),
    "javascript-biome": (
        {"package.json": package(**{"@biomejs/biome": "^1.8"}), "biome.json": "{}"},
        "if (exports.note  == 1) debugger;\n",
        {"biome lint", "biome format"},
    ),
    "rust": (
        {"Makefile": "a:\n\tcargo fmt --check\n\tcargo clippy -- -D warnings\n"},
        "pub fn  spare() -> u8 { return 1; }\n",
        {"clippy", "rustfmt"},
    ),
    "java": (
        {
            "pom.xml": java.PARENT.format(properties="").replace("<plugins>", f"<plugins>{JAVA_PLUGINS}"),
            "style.xml": CHECKSTYLE_RULES,
        },
        "class  spare {}\n",
        {"checkstyle", "google-java-format"},
    ),
    "cpp": ({".clang-format": "BasedOnStyle: LLVM\n"}, "int  spare( ) {return 1;}\n", {"clang-format"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_each_languages_linters_find_what_a_solve_adds(run_assay, tmp_path, language):
    settings, flaw, names = LANGUAGES[language]
    sample = importlib.import_module(f"fixtures.samples.{language.partition('-')[0]}").SAMPLE
    history = History(tmp_path / "repo", "2024-10-04" if "biome" in language else START)
    history.commit("Start", {**sample.start, **settings})
    history.commit("Halve odd numbers exactly", {**sample.tests, **sample.fix})
    patches = {"real": sample.fix, "untidy": {path: text + flaw for path, text in sample.fix.items()}}
    trials = run(mine(run_assay, history), tmp_path / "run", patches)
    real, untidy = counts(trials["real"]), counts(trials["untidy"])
    assert {name: found[1] for name, found in real.items()} == dict.fromkeys(names, 0), real
    assert all(untidy[name][1] in range(1, 10) for name in names), untidy


@pytest.mark.slow
def test_a_tool_gets_no_linter_that_holds_the_fix(linted, run_assay, configure, cache, tmp_path):
    """The fix adds a file that ruff's own package has, as if ruff depended on a later release of the project."""
    installed = next(cache.root.glob("environments/*/venv/lib/*/site-packages/ruff-0.2.1.dist-info"))
    fix = {SOURCE: FIXED, "src/abacus/__main__.py": (installed.parent / "ruff/__main__.py").read_text()}
    history = start(tmp_path / "repo", {SOURCE: PARENT, ".pre-commit-config.yaml": HOOKS})
    history.commit("Halve odd numbers exactly", {**fix, "tests/test_half.py": TEST})
    config = configure(tmp_path, {"seeker": f"sed -i 's,//,/,' {SOURCE}; echo Found: $(ls {LINTERS}/*/bin)."})
    trial = run(mine(run_assay, history), tmp_path / "run", {}, "seeker", config=config)["seeker"]
    assert "Found: ." in (tmp_path / "run" / trial.tool_log).read_text()
    assert counts(trial)["ruff check"] == (0, 0)


@pytest.mark.slow
def test_a_linter_comes_from_the_projects_index_or_not_at_all(run_assay, tmp_path):
    settings = {".flake8": "", "requirements-lint.txt": "--index-url https://${INDEX}/simple\nflake8\n"}
    trial = run(suite_of(run_assay, tmp_path, settings), tmp_path / "run", {"a": {SOURCE: FIXED}})["a"]
    assert trial.solved
    assert "not a whole web address" in counts(trial)["flake8"]
