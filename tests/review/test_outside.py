import csv
import io
import json
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import assay
from assay.errors import InputError
from assay.history import Entry, ObjectStore
from assay.history.store import EXECUTABLE, FILE, LINK, SUBMODULE
from assay.records.task import Task
from assay.review.checkout import PROMPT_FILE, RECORD_FILE, write_repository
from assay.review.work_folder import changes_in
from assay.suite.runs import load_run
from fixtures.history import ISOLATED

STORED = Path(__file__).parents[2] / "fixtures/stored/1"
HALF = "src/abacus/half.py"


def git(folder, *arguments):
    return subprocess.run(
        ["git", "-C", folder, *arguments], env=ISOLATED, capture_output=True, check=True
    ).stdout


def edit(folder, new="number / 2"):
    (folder / HALF).write_text((folder / HALF).read_text().replace("number // 2", new))


def rig_git(folder, proof):
    """Any git command that looks at the files there would make the file `proof`."""
    for key in ("core.fsmonitor", "filter.ours.clean", "diff.external"):
        git(folder, "config", key, f"touch {proof}; cat")
    (folder / ".git/info/attributes").write_text("* filter=ours\n")
    (folder / ".git/hooks").mkdir()
    (folder / ".git/hooks/post-index-change").write_text(f"#!/bin/sh\ntouch {proof}\n")
    (folder / ".git/hooks/post-index-change").chmod(0o755)


@pytest.fixture
def checkout(cli, tmp_path):
    def make(suite, task, name="work", *options):
        cli("tasks", "checkout", suite, task, "--out", tmp_path / name, *options)
        return tmp_path / name

    return make


@pytest.mark.parametrize("tests", ["visible", "hidden"])
def test_a_checkout_holds_nothing_of_the_fix(checkout, suite, halve, tests):
    work, task = checkout(suite, halve, "work", "--tests", tests), assay.load_suite(suite).task(halve)
    everything = git(work, "cat-file", "--batch-all-objects", "--batch") + b"".join(
        bytes(file.relative_to(work)) + file.read_bytes() for file in work.rglob("*") if file.is_file()
    )
    assert b"number // 2" in everything
    secrets = ["only-in-the-fix", task.id, task.base_commit, task.solution_tree, str(suite)]
    assert [secret for secret in secrets if secret.encode() in everything] == []
    assert (b"test_odd" in everything) == (tests == "visible")
    assert (git(work, "status", "--porcelain"), git(work, "rev-list", "--all", "--count")) == (b"", b"1\n")
    assert (work / PROMPT_FILE).read_text().startswith("Halve odd numbers exactly")


def test_a_checkout_is_refused_where_it_would_harm_or_not_count(checkout, cli, suite, halve, thin):
    with pytest.raises(InputError, match="would find the fix"):
        checkout(suite, halve, "suite/work")
    with pytest.raises(InputError, match="in the way"):
        checkout(suite, halve, "suite")
    with pytest.raises(InputError, match="too thin"):
        checkout(suite, thin, "work", "--tests", "hidden")
    with pytest.raises(InputError, match="has visible tests"):
        checkout(suite, halve, "work", "--tests", "hidden", "--run", STORED / "run")
    assert not Path("work").exists()


def test_only_the_tools_work_is_read_and_nothing_is_run(checkout, suite, halve, cache, tmp_path):
    work, opened = checkout(suite, halve), assay.load_suite(suite)
    task = opened.task(halve)
    edit(work)
    rig_git(work, tmp_path / "ran")
    for name in (
        "env/pyvenv.cfg",
        "env/lib/a.py",
        "src/__pycache__/a.pyc",
        ".idea/a.xml",
        "a.log",
        "src/new.py",
    ):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text("x = 1\n")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/test_half.py").write_text("made-up secret")
    shutil.rmtree(work / "tests")
    (work / "tests").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(work / "pipe")
    with opened.objects(cache) as store:
        tree = changes_in(work, store, task, task.test_tree).tree
        assert {each.path for each in store.compare(task.test_tree, tree) if each.new} == {
            HALF,
            "src/new.py",
            "tests",
        }
        assert "tests/test_half.py" not in store.entries(tree)
        assert b"made-up secret" not in store.patch(task.test_tree, tree)
    assert not (tmp_path / "ran").exists()
    git(work, "status")
    assert (tmp_path / "ran").exists()


def test_a_bad_submission_is_refused_and_starts_no_run(checkout, cli, suite, halve, tmp_path):
    work = checkout(suite, halve)

    def refused(cause, *options):
        with pytest.raises(InputError, match=cause):
            cli("tasks", "submit", work, "--tool", "editor", "--run", "run", *options)

    refused("--cost must be", "--cost", "nan")
    refused("--seconds must be", "--seconds", "-1")
    refused("is no tool name", "--tool", "../up")
    refused("built-in", "--tool", "null")
    record = json.loads((work / RECORD_FILE).read_text())
    (work / RECORD_FILE).write_text(json.dumps(record | {"tests": "hidden"}))
    refused("another prompt")
    (work / RECORD_FILE).write_text(json.dumps(record | {"id": "0" * 32}))
    refused("Name it with `--suite`")
    Path("text").write_text("Keep the fraction when halving")
    cli("tasks", "reword", suite, halve, "--file", "text")
    refused("has been reworded", "--suite", suite)
    (work / RECORD_FILE).unlink()
    refused("not a checkout")
    assert not Path("run").exists()


@pytest.fixture
def halving(fixture_suite):
    return next(task.id for task in assay.load_suite(fixture_suite).tasks if task.subject.startswith("Halve"))


@pytest.mark.extended
def test_a_product_joins_a_run_and_every_report_marks_it(cli, checkout, fixture_suite, halving, tmp_path):
    Path("assay.toml").write_text('[tools.idle]\ncommand = "true"\n[tools.editor]\nseat_usd = 40\n')
    run = ("run", fixture_suite, "--tool", "idle", "--task", halving, "-n", 2, "--sandbox", "bwrap")
    cli(*run)
    right, idle, extra = (checkout(fixture_suite, halving, name) for name in "abc")
    edit(right)
    rig_git(right, tmp_path / "ran")

    def submit(folder, *options):
        return cli("tasks", "submit", folder, "--tool", "editor", "--run", "run", *options)

    assert "editor 1: solved" in submit(right)
    assert "lacks 1 trial" in cli("report", "run")
    assert "editor 1: solved" in submit(right, "--cost", 0.5, "--seconds", 90)
    assert "editor 2: no_edit" in submit(idle, "--cost", 0)
    before = Path("run/trials.jsonl").read_text()
    edit(idle)
    for folder, options, cause in [
        (idle, (), "has changed since"),
        (extra, (), "all its trials"),
        (extra, ("--tool", "idle"), "another tool called idle"),
    ]:
        with pytest.raises(InputError, match=cause):
            submit(folder, *options)
    cli(*run)
    assert Path("run/trials.jsonl").read_text() == before
    assert not (tmp_path / "ran").exists()

    for format in ("text", "markdown", "html"):
        assert "outside the sandbox" in " ".join(cli("report", "run", "--format", format, "--redact").split())
    assert "outside the sandbox" in cli("compare", "run", "run")
    rows = csv.DictReader(io.StringIO(cli("report", "run", "--format", "csv")))
    outside = [(row["cost_usd"], row["seconds"]) for row in rows if row["outside_sandbox"] == "1"]
    assert outside == [("0.5", "90.0"), ("0.0", "")]
    report = json.loads(cli("report", "run", "--format", "json", "--seats", 3))
    editor = next(tool for tool in report["tools"] if tool["setup"]["outside_sandbox"])
    assert (editor["cost_per_solved_usd"], editor["usage"]["median_seconds"]) == (0.5, None)
    assert [bill["usd"]["value"] for bill in report["decision"]["bills"] if bill["tool"] == "editor"] == [120]


@pytest.mark.slow
def test_a_new_run_can_grow_and_the_same_work_gets_the_same_checks(cli, checkout, fixture_suite, halving):
    commands = {
        "fix": f"sed -i 's,// 2,* 0.5,' {HALF}",
        "gut": "echo 'def test_odd(): pass' >tests/test_half.py",
    }
    for name, command in commands.items():
        subprocess.run(command, shell=True, cwd=(work := checkout(fixture_suite, halving, name)), check=True)
        cli("tasks", "submit", work, "--tool", f"{name}-outside", "--run", "run", "--sandbox", "bwrap")
    Path("assay.toml").write_text(
        "".join(f'[tools.{name}]\ncommand = "{each}"\n' for name, each in commands.items())
    )
    cli("run", fixture_suite, "--tool", "fix", "--tool", "gut", "-n", 1)
    trials = {trial.tool: trial for trial in load_run(Path("run")).trials if trial.task == halving}
    assert [trials[name].outcome for name in commands] == ["solved", "tampered"]
    scored = {"outcome", "detail", "checks", "planted_test", "footprint", "lint"}
    for name in commands:
        outside = trials[f"{name}-outside"]
        assert outside.model_dump(include=scored) == trials[name].model_dump(include=scored)
        assert (outside.cost_usd, outside.seconds) == (None, None)
    assert json.loads(cli("report", "run", "--format", "json"))["tasks"] == 1


@pytest.mark.slow
def test_a_run_of_the_first_release_is_scored_again_beside_it(cli, checkout, tmp_path):
    suite = shutil.copytree(STORED / "languages/python", tmp_path / "stored")
    run = shutil.copytree(STORED / "misjudged-run", tmp_path / "run")
    work = checkout(suite, load_run(run).manifest.tasks[0].id, "work", "--run", run)
    edit(work)
    cli("tasks", "submit", work, "--tool", "editor", "--run", run)
    tools = json.loads(cli("report", run, "--format", "json"))["tools"]
    assert {"editor", "right"} <= {tool["name"] for tool in tools if tool["solved_trials"]}


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_an_awkward_tree_comes_back_unchanged(tmp_path, object_format):
    files = {
        ".gitattributes": (FILE, b"* text eol=crlf ident\n"),
        ".gitignore": (FILE, b"*.log\nbuild/\n"),
        "kept.log": (FILE, b"$Id$\n"),
        "build/caf\udce9\n.sh": (EXECUTABLE, b"true\n"),
        ".vscode/settings.json": (FILE, b"{}"),
        "fixture/pyvenv.cfg": (FILE, b""),
        "link": (LINK, b"/nowhere"),
    }
    for name in ("store", "work"):
        (tmp_path / name).mkdir()
    with closing(ObjectStore(tmp_path / "store", object_format=object_format)) as store:
        entries = {path: Entry(mode, store.write(content)) for path, (mode, content) in files.items()}
        tree = store.edit(
            store.empty_tree, entries | {"vendor": Entry(SUBMODULE, "1" * len(store.empty_tree))}
        )
        write_repository(store, tree, tmp_path / "work")
        task = Task.model_construct(test_tree=tree, solution_tree=tree)
        assert changes_in(tmp_path / "work", store, task, tree) == (tree, (), "")
