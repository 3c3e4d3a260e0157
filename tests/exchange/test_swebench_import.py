"""`assay import swebench`: rows go through the gate, and are then run by the benchmark's own rules."""

import json
import shutil

import pytest

import assay
from assay.errors import InputError
from assay.exchange.instances.reading import Instance, read_instances
from assay.exchange.instances.targets import compare_targets
from assay.history import Entry, ObjectStore, Snapshot
from assay.records.task import Task
from tests.projects import read_json, start

TEST = """\
import pathlib
from abacus.sums import double

def test_double():
    assert double(4) == int(pathlib.Path("expected/double.txt").read_text())

def test_zero():
    assert double(0) == 0
"""
TARGET = "tests/test_sums.py::test_double"
STATEMENT = "Doubling is off by one\n\nSee #12 and https://example.invalid/12.\n"


def diff(history, files):
    base = history.tips["main"]
    history.tips.pop("side", None)
    history.git("update-ref", "-d", "refs/heads/side")
    patch = history.git("diff", base, history.commit("Side", files, branch="side")) + "\n"
    history.git("update-ref", "-d", "refs/heads/side")
    return patch


def code(body):
    return {"src/abacus/sums.py": f"def double(x):\n    return {body}\n"}


def contents(folder):
    return {path: path.is_file() and (path.stat().st_ino, path.read_bytes()) for path in folder.rglob("*")}


def build(folder):
    history = start(folder / "repos/acme/abacus", code("x and 2 * x + 1"))
    row = {
        "instance_id": "acme__abacus-12",
        "repo": "acme/abacus",
        "base_commit": history.tips["main"],
        "problem_statement": STATEMENT,
        "test_patch": diff(history, {"tests/test_sums.py": TEST, "expected/double.txt": "8\n"}),
        "patch": diff(history, code("2 * x")),
        "FAIL_TO_PASS": json.dumps([TARGET, "tests/test_sums.py::test_zero", "test_gone"]),
        "PASS_TO_PASS": "[]",
    }
    rows = [
        row,
        row | {"instance_id": "acme__abacus-1", "patch": diff(history, code("3 * x"))},
        row
        | {"instance_id": "acme__abacus-2", "patch": row["patch"].replace("-    return x", "-    return y")},
        row | {"instance_id": "acme__abacus-3", "base_commit": "0123abc" * 5 + "01234"},
        row | {"instance_id": "acme__other-4", "repo": "acme/other"},
        row | {"instance_id": "acme__abacus-5", "FAIL_TO_PASS": [TARGET]},
    ]
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "aimed.patch").write_text(diff(history, code("8 if x == 4 else 0")))
    history.commit("Later work", {"README.md": "Abacus\n"})
    before = contents(history.folder)
    ids = [each["instance_id"] for each in rows[:-1]]
    assay.import_benchmark(
        "swebench",
        folder / "rows.jsonl",
        folder / "suite",
        repos=folder / "repos",
        tasks=ids,
        sandbox="bwrap",
    )
    assert contents(history.folder) == before


@pytest.fixture
def imported(once):
    return once("swebench-rows", build)


def test_a_row_keeps_its_id_statement_base_and_halves(imported):
    suite = assay.load_suite(imported / "suite")
    (task,) = suite.tasks
    assert (task.id, task.fail_to_pass, suite.statement(task)) == ("acme__abacus-12", (TARGET,), STATEMENT)
    row = read_instances(imported / "rows.jsonl")[task.id]
    assert (task.base_commit, task.date) == (row.base_commit, "2024-03-04T18:00:00Z")
    files = suite.files(task)
    assert b"expected/double.txt" in files.tests_patch
    assert b"expected/double.txt" not in files.solution_patch


def test_the_report_names_each_loss_and_difference(imported, run_assay):
    rows = json.loads(assay.report(imported / "suite", format="json"))["rows"]
    assert rows["acme__abacus-12"]["targets"] == {
        "pass_without_fix": ["tests/test_sums.py::test_zero"],
        "not_graded": ["test_gone"],
        "not_published": [],
        "pass_to_pass_not_graded": [],
    }
    assert rows["acme__abacus-1"]["reason"] == "still_red"
    assert "`patch` does not apply" in rows["acme__abacus-2"]["detail"]
    assert "lacks the base commit 0123abc01" in rows["acme__abacus-3"]["detail"]
    assert "no clone of acme/other" in rows["acme__other-4"]["detail"]
    text = assay.report(imported / "suite", format="markdown")
    assert "it lost 4" in text
    assert "passes without the fix" in text
    assert "assert 12 == 8" in run_assay("explain", imported / "suite", "acme__abacus-1").stdout
    redacted = assay.report(imported / "suite", format="json", redact=True)
    assert not [word for word in ("acme", "test_zero", "0123abc") if word in redacted]


@pytest.mark.extended
def test_importing_again_adds_rows_and_repeats_no_work(imported, tmp_path, run_assay):
    suite = shutil.copytree(imported / "suite", tmp_path / "suite")
    verdicts = contents(suite / "verdicts")
    command = ("import", "swebench", imported / "rows.jsonl", "--repos", imported / "repos", "--out", suite)
    said = run_assay(*command, "--task", "acme__abacus-5", "--task", "acme__abacus-1").stdout
    assert "equal the published ones in 1 of 2 tasks" in " ".join(said.split())
    assert set(read_json(suite / "suite.json")["tasks"]) == {"acme__abacus-12", "acme__abacus-5"}
    assert verdicts.items() < contents(suite / "verdicts").items()
    assert assay.validate(suite, tasks=["acme__abacus-12"]).valid == 1
    assert "holds rows" in run_assay("import", "humaneval", "builtin", "--out", suite, expect=2).stderr


@pytest.mark.extended
def test_predictions_are_scored_by_the_published_rules(imported, tmp_path, run_assay):
    patch = (imported / "aimed.patch").read_text()  # a mined suite would call it special-cased
    lines = [{"instance_id": f"acme__abacus-{number}", "model_patch": patch} for number in (1, 12, 5)]
    (tmp_path / "mine.json").write_text(json.dumps(lines))
    command = (
        "score",
        imported / "suite",
        "--predictions",
        tmp_path / "mine.json",
        "--out",
        tmp_path / "run",
    )
    assert "SWE-bench (1 of 6): 1/1 passed" in run_assay(*command).stdout
    (tmp_path / "mine.json").write_text(json.dumps([{"instance_id": "acme__ab", "model_patch": ""}]))
    assert "has the id 'acme__ab'" in run_assay(*command, expect=2).stderr


ROW = {"instance_id": "a", "repo": "o/n", "base_commit": "abcdef0", "problem_statement": "é"}
ROW |= {"patch": "", "test_patch": "", "FAIL_TO_PASS": ["t[a b]", "it's"]}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([ROW], indent=2).encode(),
        json.dumps(ROW, ensure_ascii=False).encode("utf-8-sig") + b"\r\n\r\n",
        json.dumps(ROW).encode("utf-16"),
        json.dumps(ROW | {"FAIL_TO_PASS": json.dumps(ROW["FAIL_TO_PASS"])}).encode(),
        json.dumps(ROW | {"FAIL_TO_PASS": str(ROW["FAIL_TO_PASS"]), "PASS_TO_PASS": None}).encode(),
        f"{json.dumps(ROW)}\n{json.dumps(ROW)}".encode(),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    (tmp_path / "rows").write_bytes(content)
    assert read_instances(tmp_path / "rows") == {
        "a": Instance("a", "o/n", "abcdef0", "é", b"", b"", ("t[a b]", "it's"), ())
    }


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        ([ROW | {"repo": "../elsewhere"}], {}, "line 1: `repo` must be a name"),
        ([ROW | {"instance_id": "../a"}], {}, "cannot be a folder's name"),
        ([ROW | {"base_commit": "--all"}], {}, "must be a commit's hash"),
        ([ROW | {"FAIL_TO_PASS": "['a' 'b']"}], {}, "must be a list of test ids"),
        ([ROW | {"patch": None}], {}, "`patch` must be text"),
        ([ROW, ROW | {"instance_id": "A"}], {}, "line 2: another row has the id"),
        ([], {}, "holds no rows"),
        ([ROW], {"tasks": ["b"]}, "No row has the instance_id 'b'"),
        ([ROW], {"repos": None}, "needs `--repos DIR`"),
        ([ROW], {}, "No row can be imported. a: .* has no clone of o/n"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, rows, options, said):
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match=said):
        assay.import_benchmark(
            "swebench", tmp_path / "rows", tmp_path / "out", **{"repos": tmp_path} | options
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("published", "ours", "same"),
    [
        ("test_a (shop.test_cart.Cart)", "tests/shop/test_cart.py::Cart::test_a", True),
        ("test_a (shop.test_cart.Cart.test_a)", "tests/shop/test_cart.py::Cart::test_a", True),
        ("test_a (shop.test_cart.Till)", "tests/shop/test_cart.py::Cart::test_a", False),
        ("An empty cart costs nothing.", "tests/shop/test_cart.py::Cart::test_a", True),
        ("An empty cart costs nothing.", "tests/shop/test_cart.py::Cart::test_b", False),
        ("test_a", "tests/test_x.py::test_a", True),
        ("test_a", "tests/test_x.py::my_test_a", False),
        ("tests/test_x.py::test_a[one", "tests/test_x.py::test_a[one two]", True),
        ("tests/test_x.py::test_a[1]", "tests/test_x.py::test_a[-1]", False),
        ("render() > sets 0", "test/render.test.js::render() sets 0", True),
    ],
)
def test_published_names_are_matched_in_each_spelling(tmp_path, published, ours, same):
    store = ObjectStore(tmp_path)
    source = store.write(
        b'class Cart:\n  def test_a(self):\n    """\n    An empty cart costs nothing.\n    """\n'
    )
    tree = store.edit(store.empty_tree, {"tests/shop/test_cart.py": Entry("100644", source)})
    task = Task.model_construct(project="", fail_to_pass=(ours,), pass_to_pass=())
    row = Instance("a", "o/n", "abcdef0", "", b"", b"", (published,), ())
    assert compare_targets(row, task, Snapshot(store, tree)).agree is same
    store.close()


def test_only_the_status_of_a_program_with_no_published_target_is_a_difference(tmp_path):
    store = ObjectStore(tmp_path)
    ours = ("t/a.tcl::adds", "t/a.tcl::(exit status)", "t/b.tcl::(exit status)")
    task = Task.model_construct(project="", fail_to_pass=ours, pass_to_pass=())
    row = Instance("a", "o/n", "abcdef0", "", b"", b"", ("adds",), ())
    assert compare_targets(row, task, Snapshot(store, store.empty_tree)).not_published == ours[2:]
    store.close()
