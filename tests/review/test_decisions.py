import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import assay
from assay.errors import InputError
from assay.review import decisions

STORED = Path(__file__).parents[2] / "fixtures/stored/1"
CLEAR = "Offer a way to get twice the value of any number.\n"
BWRAP = ("--sandbox", "bwrap")


def listed(cli, suite, *options):
    return {task["id"]: task for task in json.loads(cli("tasks", "list", suite, "--json", *options))["tasks"]}


def exported(cli, suite):
    cli("export", "swebench", suite, "--out", "rows.jsonl")
    rows = map(json.loads, Path("rows.jsonl").read_text().splitlines())
    return {row["instance_id"]: row["problem_statement"] for row in rows}


def reword(cli, suite, task, content=CLEAR):
    Path("statement.md").write_bytes(content.encode() if isinstance(content, str) else content)
    return cli("tasks", "reword", suite, task, "--file", "statement.md")


def test_a_task_is_listed_and_shown(cli, suite, halve, thin):
    tasks = listed(cli, suite)
    assert [tasks[name]["usable_hidden"] for name in (halve, thin)] == [True, False]
    assert tasks[halve]["commit"].startswith(halve)
    assert "double" in " ".join(tasks[thin]["prompt_adds"])
    assert list(listed(cli, suite, "--flagged")) == [name for name in tasks if tasks[name]["flags"]]
    assert f"{thin}  visible only  Add a feature" in cli("tasks", "list", suite)
    shown = cli("tasks", "show", suite, thin[:5])
    for part in (
        "thin_statement: The statement does not",
        "fail now",
        "cannot see",
        "+    return number * 2",
    ):
        assert part in shown


def test_an_export_follows_each_decision(cli, suite, halve, thin):
    assert list(exported(cli, suite)) == [halve]
    assert "Included against the audit" in cli("tasks", "include", suite, thin, halve)
    assert "Why: Too easy" in cli("tasks", "exclude", suite, halve, "--why", "Too easy")
    assert list(exported(cli, suite)) == [thin]
    review = json.loads(cli("report", suite, "--format", "json", "--redact"))["review"]
    assert review == {"excluded": 1, "included": 1, "reworded": {}, "repaired": 0}
    cli("tasks", "reset", suite, thin, halve)
    reword(cli, suite, thin)
    assert exported(cli, suite)[thin].startswith(CLEAR)
    assert "1 task reworded by the user" in cli("report", suite)


def test_undoing_an_exclusion_does_not_overrule_the_audit(cli, suite, thin):
    before = listed(cli, suite)
    cli("tasks", "exclude", suite, thin)
    assert "Left out with hidden tests" in cli("tasks", "include", suite, thin)
    assert listed(cli, suite) == before


def test_a_rewording_that_gives_the_fix_away_is_left_out(cli, suite, halve):
    assert "quotes the fix" in reword(cli, suite, halve, "Halve odd numbers exactly, with `number / 2`.")


def test_a_statement_as_people_save_it_gives_the_same(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "text").write_bytes("Größe\r\n\r\nof it\r\n".encode(encoding))
        assert decisions.read_statement(tmp_path / "text") == "Größe\n\nof it\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" \n", "is empty"), (b"caf\xe9", "not UTF-8"), (b"a\0b", "NUL"), (b"a" * 20_001, "20,000")],
    ids=range(4),
)
def test_a_bad_statement_is_refused(cli, suite, halve, content, cause):
    with pytest.raises(InputError, match=cause):
        reword(cli, suite, halve, content)
    assert not (suite / "review.json").exists()


def test_an_unknown_id_or_a_damaged_file_changes_nothing(cli, suite, halve):
    with pytest.raises(InputError, match="'nothing' names no task"):
        cli("tasks", "exclude", suite, halve, "nothing")
    assert not (suite / "review.json").exists()
    (suite / "review.json").write_text("{")
    with pytest.raises(InputError, match=r"review\.json is not valid JSON"):
        cli("tasks", "exclude", suite, halve)
    assert (suite / "review.json").read_text() == "{"


def test_reviews_at_once_lose_no_decision(suite):
    opened, names = assay.load_suite(suite), [f"task{number}" for number in range(16)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda name: decisions.exclude(opened, [name], ""), names))
    assert set(assay.load_suite(suite).review.tasks) == set(names)


def test_an_imported_problem_can_be_excluded(cli, tmp_path):
    suite = shutil.copytree(STORED / "imported-suite", tmp_path / "imported")
    first, second = listed(cli, suite)
    cli("tasks", "exclude", suite, first)
    assert list(exported(cli, suite)) == [second]


@pytest.mark.slow
def test_decisions_survive_a_mine_and_hold_in_runs_scores_and_harbor(
    cli, tmp_path, fixture_suite, fixture_repository
):
    suite = shutil.copytree(fixture_suite, tmp_path / "mined")
    tasks = {task.subject.split()[0]: task.id for task in assay.load_suite(suite).tasks}
    kept = tasks.pop("Halve")
    dropped = next(iter(tasks.values()))
    both = ("--task", kept, "--task", dropped, *BWRAP)
    reword(cli, suite, kept, "Half of an odd number must keep its fraction.")
    Path("assay.toml").write_text('[tools.idle]\ncommand = "true"\n')
    run = ("run", suite, "--tool", "idle", "-n", 1, *both)
    assert "1 task reworded by the user" in cli(*run)
    assert Path(f"run/trials/{kept}/idle/1/prompt.md").read_text().startswith("Half of an odd number")

    cli("tasks", "exclude", suite, dropped)
    before = listed(cli, suite)
    cli("mine", fixture_repository, "--out", suite, "--config", fixture_repository / "assay.toml", *BWRAP)
    assert listed(cli, suite) == before
    assert "excluded 1 task that tools had already tried" in cli(*run)
    assert json.loads(cli("report", "run", "--format", "json", "--redact"))["review"]["excluded"] == 1

    cli("export", "harbor", suite, "--out", "harbor", *both)
    (instruction,) = Path("harbor").glob("*/instruction.md")
    assert instruction.read_text().startswith("Half of an odd number")
    rows = [{"instance_id": name, "model_patch": ""} for name in (kept, dropped)]
    Path("answers.json").write_text(json.dumps(rows))
    cli("score", suite, "--predictions", "answers.json", "--out", "scored", *both)
    assert json.loads(Path("scored/run.json").read_text())["left_out"] == {dropped: "excluded_by_user"}

    cli("tasks", "include", suite, dropped)
    cli(*run)
    assert json.loads(cli("report", "run", "--format", "json"))["tasks"] == 2
    reword(cli, suite, kept)
    with pytest.raises(InputError, match="task"):
        cli(*run)
