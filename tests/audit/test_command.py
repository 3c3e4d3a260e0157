import gzip
import json
from pathlib import Path

import pytest

from assay.audit import audit_rows
from assay.errors import InputError

STORED = Path(__file__).parents[2] / "fixtures/stored/1"
NEW_FILE = "--- /dev/null\n+++ b/{}\n@@ -0,0 +1,2 @@\n+{}\n+{}\n"
ROW = {
    "instance_id": "shop-1",
    "problem_statement": "Refuse an order for a negative quantity",
    "patch": NEW_FILE.format(
        "shop.py", "def order(n):", "    raise ValueError('count \x1b[2J is far too low')"
    ),
    "test_patch": NEW_FILE.format("test_shop.py", "def test_it():", "    check(order, 'is far too low')"),
    "FAIL_TO_PASS": ["test_it"],
}


def test_rows_are_audited_with_no_repository(run_assay, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps(ROW))
    (task,) = json.loads(run_assay("audit", tmp_path / "rows.jsonl", "--json").stdout)["tasks"]
    assert (task["id"], task["flags"], task["unfair"]) == ("shop-1", ["exact_string"], True)
    assert [(each["path"], each["line"]) for each in task["evidence"]] == [("test_shop.py", 2)]
    text = run_assay("audit", tmp_path / "rows.jsonl").stdout
    assert "`is far too low`. (test_shop.py:2)" in text
    assert "1 of 1 tasks are unfair as stated; 1 are usable" in text


@pytest.mark.parametrize("name", ["suite", "imported-suite"])
def test_a_stored_suite_is_audited(run_assay, name):
    tasks = json.loads(run_assay("audit", STORED / name, "--json").stdout)["tasks"]
    assert {task["id"] for task in tasks} == {each.name for each in (STORED / name / "tasks").iterdir()}
    thin = [task["flags"] for task in tasks if not task["usable_hidden"]]  # its statement is "Add a feature"
    assert ["thin_statement" in flags for flags in thin] == ([True] if name == "suite" else [])


def test_a_file_as_people_save_it_gives_the_same(tmp_path):
    windows = {key: value.replace("\n", "\r\n") if "patch" in key else value for key, value in ROW.items()}
    forms = [json.dumps(ROW), f"\ufeff{json.dumps(windows)}\r\n", json.dumps([ROW], indent=1)]
    audits = []
    for content in [*map(str.encode, forms), gzip.compress(forms[0].encode())]:
        (tmp_path / "rows").write_bytes(content)
        audits.append(audit_rows(tmp_path / "rows"))
    assert audits == [audits[0]] * 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "line 2 is not valid JSON"),
        ("3", "line 2 is not a JSON object"),
        ('{"instance_id": "a"}', "line 2: `problem_statement` is missing"),
        (json.dumps(ROW | {"patch": None}), "line 2: `patch` must be text"),
        (json.dumps(ROW | {"patch": "prose"}), "line 2: `patch` is not a unified diff"),
        (json.dumps(ROW | {"patch": "@@ -1 +1 @@\n-a\n+b\n"}), "line 2: `patch` is not a unified diff"),
        (json.dumps(ROW | {"test_patch": ROW["patch"].replace(",2", ",9")}), "`test_patch` is not a unified"),
        (json.dumps(ROW | {"FAIL_TO_PASS": "[a"}), "line 2: `FAIL_TO_PASS` must be a list"),
    ],
    ids=range(8),
)
def test_a_malformed_row_is_named(tmp_path, line, cause):
    (tmp_path / "rows.jsonl").write_text(f"{json.dumps(ROW)}\n{line}\n")
    with pytest.raises(InputError, match=cause):
        audit_rows(tmp_path / "rows.jsonl")
