"""Patches as models write them, and the names of those models."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import assay
from assay.errors import GitError, InputError
from assay.history import Entry, ObjectStore, PatchError
from assay.tools.patches import changes_of
from assay.tools.predictions import model_of, read_predictions, tool_names

BEFORE = "one\ntwo\n\nthree\nfour\nfive\nsix\n"
AFTER = BEFORE.replace("three", "3")
HEADER = "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n"
LINES = " two\n \n-three\n+3\n four\n"
EXACT = f"{HEADER}@@ -2,4 +2,4 @@\n{LINES}"
STUB = "diff --git a/dump b/dump\nnew file mode 100644\nindex 0000000..3b18e51\nBinary files /dev/null and b/dump differ\n"
OTHER = "--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-b\n+B\n"
# GNU patch takes these, so SWE-bench does.
LOOSE = {
    "exact": EXACT,
    "stub first": STUB + EXACT,
    "stub last": EXACT + STUB,
    "moved": EXACT.replace("-2,4 +2,4", "-40,4 +40,4"),
    "other context": EXACT.replace(" two", " deux").replace(" four", " quatre"),
    "no context": f"{HEADER}@@ -4 +4 @@\n-three\n+3\n",
    "short count": f"{HEADER}@@ -2,3 +2,3 @@\n{LINES}",
    "long count": f"{HEADER}@@ -2,5 +2,5 @@\n{LINES}",
    "saved with CRLF": EXACT.replace("\n", "\r\n"),
    "in words": f"Here:\n```diff\n{EXACT.replace(' two', ' deux')}```\n- It mends three.\n",
}
MISCOUNTED = {
    "uneven": f"{HEADER}@@ -2,9 +2,7 @@\n{LINES}".replace("\n \n", "\n\n"),
    "fenced": f"```diff\n{HEADER}@@ -2,9 +2,7 @@\n{LINES}\n```",
}


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    return ObjectStore(tmp_path / "store")


@pytest.fixture
def tree(store):
    files = {"a.txt": BEFORE, "b.txt": "b\n"}
    entries = {name: Entry("100644", store.write(text.encode())) for name, text in files.items()}
    return store.edit(store.empty_tree, entries)


def applied(store, tree, patch):
    return {
        each.path: store.read(each.new.oid).decode() for each in changes_of(store, [tree], patch.encode())
    }


@pytest.mark.parametrize("name", [*LOOSE, *MISCOUNTED])
def test_a_loose_patch_makes_the_change_that_it_means(store, tree, name):
    assert applied(store, tree, (LOOSE | MISCOUNTED)[name]) == {"a.txt": AFTER}


@pytest.mark.skipif(not shutil.which("patch"), reason="GNU patch is not installed")
@pytest.mark.parametrize("name", [name for name in LOOSE if "stub" not in name])
def test_swe_benchs_last_resort_makes_the_same_change(tmp_path, name):
    (tmp_path / "a.txt").write_text(BEFORE)
    command = ["patch", "--batch", "--forward", "--fuzz=5", "-p1"]
    subprocess.run(command, input=LOOSE[name].encode(), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "a.txt").read_text() == AFTER


def test_a_miscounted_hunk_ends_at_the_next_file(store, tree):
    assert applied(store, tree, MISCOUNTED["uneven"] + OTHER) == {"a.txt": AFTER, "b.txt": "B\n"}


@pytest.mark.parametrize(
    "patch",
    [
        EXACT.replace("-three", "-drei"),
        EXACT + OTHER.replace("-b\n", "-c\n"),
        EXACT.replace("a.txt", "../a.txt"),
        "I could not find the fault.",
    ],
    ids=["other lines", "half of it", "outside the tree", "no patch"],
)
def test_a_wrong_patch_does_not_apply(store, tree, patch):
    with pytest.raises(PatchError):
        applied(store, tree, patch)


def test_a_fault_of_git_is_not_the_patchs(store, tree):
    oid = store.entries(tree)["a.txt"].oid
    (store.folder / "objects" / oid[:2] / oid[2:]).unlink()
    with pytest.raises(GitError) as raised:
        applied(store, tree, EXACT)
    assert not isinstance(raised.value, PatchError)


def test_models_get_distinct_faithful_names_that_are_folders(tmp_path):
    faithful = {
        "gpt-4.1-mini": "gpt-4.1-mini",
        "org/model": "org-model",
        "通义千问": "通义千问",
        "文心一言": "文心一言",
        "हिन्दी": "हिन्दी",
        "codet5+": "codet5+",
        "codet5": "codet5",
        f"/{'runs/' * 20}step-100": f"{'runs-' * 20}step-100",
        "null": "null-predictions",
        "a-b": "a-b",
    }
    long = [f"{'长' * 200}/{middle}/{'x' * 200}/step-7" for middle in "ab"]
    awkward = ["a/b", "a:b", "Big", "big", "..", "../..", "-rf", "a\0\n\udcff", "🙂", *long]
    names = tool_names([*faithful, *awkward])
    assert {model: names[model] for model in faithful} == faithful
    assert "step-7" in names[long[0]]
    for name in names.values():
        (tmp_path / name.casefold()).mkdir()
    assert len(os.listdir(tmp_path)) == len(names)
    assert not any(name.startswith((".", "-")) for name in names.values())


def test_a_file_names_its_model_with_its_dots():
    assert [model_of(Path(name)) for name in ("gpt-4.1.jsonl.gz", "qwen2.5-7b", "a.b.JSON")] == [
        "gpt-4.1",
        "qwen2.5-7b",
        "a.b",
    ]


def test_predictions_read_as_people_save_them_or_are_refused(tmp_path):
    suite, file = (
        assay.load_suite(Path(__file__).parents[2] / "fixtures/stored/1/suite"),
        tmp_path / "p.jsonl",
    )
    task = next(iter(suite.manifest.tasks))
    rows = [
        {"instance_id": task, "model_name_or_path": name, "model_patch": "é\r\n"} for name in ("m", " m ")
    ]
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    for ending, encoding in (("\n", "utf-8"), ("\r", "utf-8-sig"), ("\r\n", "utf-16")):
        file.write_bytes(ending.join(lines).encode(encoding))
        assert read_predictions(file, suite).by_tool == {"m": {task: ["é\r\n"] * 2}}
    file.write_bytes("\n".join(lines).encode("cp1252"))
    with pytest.raises(InputError, match=r"p\.jsonl, line 1: this is not UTF-8"):
        read_predictions(file, suite)
