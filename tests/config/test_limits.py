"""A file past a stated limit is bad input, which names the file and the limit."""

import gzip

import pytest

from assay.config import ConfigFile
from assay.errors import InputError
from assay.records.bounded import DEEPEST, parse_json, parse_toml, read_file
from assay.suite.rows import read_rows
from assay.suite.runs import load_run
from tests.reports.runs import run_of, saved

DEEP = "[" * 5000 + "]" * 5000


def test_a_gzip_of_three_gigabytes_is_never_unpacked_whole(run_assay, tmp_path):
    (tmp_path / "bomb.jsonl.gz").write_bytes(gzip.compress(bytes(8 << 20)) * 384)
    done = run_assay("import", "humaneval", "bomb.jsonl.gz", "--sandbox", "bwrap", cwd=tmp_path, expect=2)
    assert "bomb.jsonl.gz, unpacked, is larger than 256 MB" in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        f"a = {DEEP}",
        "a = " + "{b = " * 5000 + "1" + "}" * 5000,
        "a." * 200_000 + "a = 1",
        "[" + "'a' . " * 100_000 + "a]",
        "x = {" + "a." * 200_000 + "a = 1}",
    ],
    ids=["lists", "tables", "key", "header", "inline key"],
)
def test_deep_toml_is_refused(text):
    with pytest.raises(InputError, match=r"mine\.toml .* nested more than 100 deep"):
        ConfigFile.parse(text.encode(), "mine.toml")


@pytest.mark.parametrize(
    ("text", "place"), [(DEEP, "rows"), (f'{{"a": 1}}\n{{"a": {DEEP}}}', "rows, line 2")], ids="ab"
)
def test_deep_json_is_refused(text, place):
    with pytest.raises(InputError, match=f"{place} .* nested more than 100 deep"):
        list(read_rows(text.encode(), "rows", "id"))


@pytest.mark.parametrize("name", ["run.json", "trials.jsonl"])
def test_a_deep_record_is_refused(tmp_path, name):
    (saved(run_of({"a": "P"}), tmp_path) / name).write_text(f"{DEEP}\n")
    with pytest.raises(InputError, match=f"{name}.* nested more than 100 deep"):
        load_run(tmp_path)


def test_the_depth_limit_is_exact():
    at_limit = "[" * DEEPEST + "]" * DEEPEST
    assert parse_json(at_limit)
    assert parse_toml(f"a = {at_limit[1:-1]}")
    for parse, text in ((parse_json, f"[{at_limit}]"), (parse_toml, f"a = {at_limit}")):
        with pytest.raises(ValueError, match="nested more than"):
            parse(text)


def test_a_number_that_python_refuses_is_bad_input():
    with pytest.raises(InputError, match="digits"):
        ConfigFile.parse(b"a = " + b"9" * 5000, "mine.toml")


@pytest.mark.parametrize(
    ("name", "read", "limit"),
    [
        ("rows.jsonl", read_file, "256 MB"),
        ("run.json", lambda path: load_run(path.parent), "256 MB"),
        ("assay.toml", ConfigFile.read, "1 MB"),
        ("trials.jsonl", lambda path: load_run(path.parent), "16 MB"),
    ],
)
def test_a_huge_file_is_refused(tmp_path, name, read, limit):
    with (saved(run_of({"a": "P"}), tmp_path) / name).open("ab") as file:
        file.truncate(3 << 30)
    with pytest.raises(InputError, match=f"{name}.* is larger than {limit}"):
        read(tmp_path / name)
