"""Runs, scoring and exports give the same tasks and prompts, and a resumed run never mixes prompts."""

import json
import shutil

import pytest

import assay
from assay.suite.runs import load_run
from tests import projects

pytestmark = pytest.mark.extended
WORDS = "quantity is below the floor"
CHECK = f"def check(n):\n    if n < 0:\n        raise ValueError({WORDS!r})\n    return n\n"
OLD_TEST = "import pytest\nfrom abacus.check import check\ndef test_negative():\n    assert check(-1) == -1\n"
NEW_TEST = OLD_TEST.replace(
    "assert check(-1) == -1", f"with pytest.raises(ValueError, match={WORDS!r}): check(-1)"
)


@pytest.fixture(scope="session")
def hidden(once, run_assay, configure):
    """A task that a prompt can mend and one that is thin, and a hidden run of them."""

    def build(folder):
        files = {"src/abacus/check.py": "def check(n):\n    return n\n", "tests/test_check.py": OLD_TEST}
        history = projects.start(folder / "repository", files)
        projects.fix(history, "odd")
        history.commit("Refuse negative quantities", dict(zip(files, (CHECK, NEW_TEST), strict=True)))
        run_assay("mine", "repository", "--sandbox", "bwrap", "--jobs", 1, cwd=folder)
        configure(folder, {"idle": "true"})
        run_assay("run", "suite", "--tool", "idle", "--tests", "hidden", "-n", 2, "--jobs", 1, cwd=folder)

    folder = once("hidden-prompts", build)
    mended, thin = (task.id for task in assay.load_suite(folder / "suite").tasks)
    return folder, mended, thin


def prompt(run, task, number=1):
    return run / "trials" / task / "idle" / str(number) / "prompt.md"


def test_a_hidden_prompt_adds_what_the_tests_need_and_says_what_will_change(hidden):
    folder, mended, thin = hidden
    assert load_run(folder / "run").manifest.left_out == {thin: "thin_statement"}
    text = prompt(folder / "run", mended).read_text()
    assert [line for line in text.splitlines() if line.startswith("- ")] == [
        f"- `{WORDS}`",
        "- `ValueError`",
        "- tests/test_check.py, in test_negative: `assert check(-1) == -1`",
    ]
    assert "must go on passing, but for those checks." in text


def test_exports_and_scoring_follow_the_run(hidden, run_assay, tmp_path):
    folder, mended, thin = hidden
    suite, text = folder / "suite", prompt(folder / "run", mended).read_text()
    done = run_assay("export", "swebench", suite, "--out", tmp_path / "rows.jsonl")
    assert f"{thin} is left out: the statement is too thin" in done.stderr
    row = json.loads((tmp_path / "rows.jsonl").read_text())
    assert (row["instance_id"], row["problem_statement"]) == (mended, text)
    run_assay("export", "harbor", suite, "--out", tmp_path / "tasks", "--tests", "hidden")
    assert {each.parent.name: each.read_text() for each in tmp_path.glob("tasks/*/instruction.md")} == {
        mended: text
    }

    answer = {"instance_id": mended, "model_name_or_path": "m", "model_patch": row["patch"]}
    (tmp_path / "answers.jsonl").write_text(json.dumps(answer))
    run_assay("score", suite, "--predictions", "answers.jsonl", "--require-pass", "--jobs", 1, cwd=tmp_path)
    assert load_run(tmp_path / "run").manifest.left_out == {thin: "thin_statement"}


@pytest.mark.parametrize(
    ("told", "is_fair"), [(f"Raise ValueError({WORDS!r}).\n", True), ("Refuse them.\n", False)]
)
def test_a_run_that_began_with_another_prompt_keeps_it_or_sets_the_task_aside(
    hidden, run_assay, tmp_path, told, is_fair
):
    folder, mended, _ = hidden
    run = shutil.copytree(folder / "run", tmp_path / "run")
    prompt(run, mended).write_text(told)
    shutil.rmtree(prompt(run, mended, 2).parent)
    lines = (run / "trials.jsonl").read_text().splitlines(keepends=True)
    (run / "trials.jsonl").write_text("".join(line for line in lines if json.loads(line)["trial"] == 1))

    options = ("--tool", "idle", "--tests", "hidden", "-n", 2, "--jobs", 1, "--out", run)
    run_assay("run", "suite", *options, cwd=folder)
    assert {each.read_text() for each in run.glob(f"trials/{mended}/idle/*/prompt.md")} == {told}
    assert prompt(run, mended, 2).exists() == is_fair
    assert load_run(run).manifest.left_out.get(mended) == (None if is_fair else "unfair_prompt")
