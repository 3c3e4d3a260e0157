"""Reading HumanEval's files, in every form that they come in."""

import functools
import gzip
import http.server
import json
import shutil
import subprocess
import threading
from importlib.resources import files

import pytest

import assay

ROWS = [
    json.loads(line) | {"task_id": f"HumanEval/{number}"}
    for number, line in enumerate(
        (files("assay.exchange.humaneval") / "builtin.jsonl").read_text().splitlines()
    )
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def imported(source, out, **options):
    return assay.import_benchmark("humaneval", source, out, sandbox="bwrap", **options)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "HumanEval.jsonl").write_text(LINES)
    return imported(folder / "HumanEval.jsonl", folder / "suite")


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(LINES.encode()),
        json.dumps(ROWS, indent=2).encode(),
        json.dumps({"name": "mine", "tasks": ROWS}).encode(),
        ("\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n")).encode(),
        LINES.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["gzip", "list", "tasks", "bom-crlf-blank", "powershell"],
)
@pytest.mark.extended
def test_every_form_of_the_file_gives_the_same_suite(plain, tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    manifest = imported(tmp_path / "data", tmp_path / "suite").manifest
    assert (manifest.content_hash, manifest.benchmark) == (
        plain.manifest.content_hash,
        plain.manifest.benchmark,
    )


@pytest.mark.extended
def test_a_folder_a_repository_and_a_url_give_the_same_suite(plain, tmp_path):
    (tmp_path / "repo" / "data").mkdir(parents=True)
    (tmp_path / "repo" / "data" / "HumanEval.jsonl.gz").write_bytes(gzip.compress(LINES.encode()))
    (tmp_path / "repo" / "data" / "example_samples.jsonl").write_text("{}")
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@localhost commit -qm data"
    subprocess.run(git, shell=True, check=True, cwd=tmp_path / "repo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "repo")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/data"
        for source in (tmp_path / "repo", f"file://{tmp_path}/repo", f"{url}/HumanEval.jsonl.gz"):
            assert imported(source, tmp_path / "suite").manifest.tasks == plain.manifest.tasks
        with pytest.raises(assay.InputError, match=r"absent\.jsonl could not be downloaded"):
            imported(f"{url}/absent.jsonl", tmp_path / "suite")
        server.shutdown()


def without(field):
    return {name: value for name, value in ROWS[1].items() if name != field}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (f"{json.dumps(ROWS[0])}\n\n{json.dumps(without('test'))}", "line 3: `test` is missing"),
        (
            json.dumps([ROWS[0], without("entry_point")], indent=1),
            "line 9, entry 2: `entry_point` is missing",
        ),
        (
            json.dumps({"tasks": [ROWS[0] | {"prompt": 7}]}, indent=1),
            "line 3, entry 1: `prompt` must be text",
        ),
        (json.dumps(ROWS[0] | {"entry_point": "f(); g"}), "line 1: `entry_point` must be a function's name"),
        (LINES + json.dumps(ROWS[0]), "line 6: `task_id` HumanEval/0 is taken, by .*line 1"),
        (LINES + "{oops", "line 6 is not valid JSON: .*, at 'oops'"),
        (LINES + "[]", "line 6 is not a JSON object"),
        ('[\n{"a": 1},\n{oops}]', "line 3 is not valid JSON"),
        (json.dumps(ROWS[0] | {"plus_input": []}), "OriginFmt"),
        (json.dumps(ROWS[0] | {"task_id": "Cobol/0", "declaration": ""}), "`task_id` must start with"),
        (LINES.encode() + b'{"prompt": "caf\xe9"}', "line 6: this is not UTF-8.*\nSave the file as UTF-8"),
        (LINES.encode("utf-16") + b"{", "line 6: this is not UTF-16"),
        (gzip.compress(LINES.encode())[:-20], "damaged gzip"),
        ("\n", "holds no problems"),
    ],
    ids=lambda value: str(value)[-24:],
)
@pytest.mark.extended
def test_a_bad_row_is_named_and_nothing_is_written(tmp_path, content, complaint):
    (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(assay.InputError, match=complaint):
        imported(tmp_path / "data", tmp_path / "suite")
    assert not (tmp_path / "suite").exists()


@pytest.mark.extended
def test_a_benchmark_is_named_only_when_the_rows_are_its_own(plain, tmp_path):
    def name_of(rows):
        (tmp_path / "data").write_text(json.dumps(rows))
        benchmark = imported(tmp_path / "data", tmp_path / "suite").manifest.benchmark
        return benchmark.name, benchmark.size, benchmark.public

    assert (plain.manifest.benchmark.name, plain.manifest.benchmark.size) == ("HumanEval", 164)
    assert plain.tasks[0].limits.seconds == 30
    assert name_of([ROWS[0] | {"test": "def assertion(out, exp, atol): ..."}]) == ("HumanEval+", 164, True)
    assert name_of([ROWS[0] | {"task_id": "Acme/1"}]) == ("Acme in HumanEval format", 1, False)
    assert [path.name for path in (tmp_path / "suite" / "tasks").iterdir()] == ["Acme-1"]
    assert "Acme" not in assay.report(tmp_path / "suite", redact=True)


@pytest.mark.extended
def test_an_import_replaces_an_edited_task_only_by_force(run_assay, plain, tmp_path):
    suite = shutil.copytree(plain.folder, tmp_path / "suite")
    statement = next(suite.glob("tasks/*/statement.md"))
    statement.write_text("mine")
    command = ("import", "humaneval", "builtin", "--out", suite, "--sandbox", "bwrap")
    assert "--force" in run_assay(*command, expect=2).stderr
    assert statement.read_text() == "mine"
    assert "Taking out the" in run_assay(*command, "--force").stderr
    assert len(assay.load_suite(suite).tasks) == 5


@pytest.mark.extended
def test_an_import_never_replaces_a_mined_suite_or_other_files(plain, tmp_path):
    mined = shutil.copytree(plain.folder, tmp_path / "mined")
    plain.manifest.model_copy(update={"benchmark": None, "problems": {}}).save(mined / "suite.json")
    for out, complaint in ((mined, "holds a mined suite"), (tmp_path, "something other than a suite")):
        with pytest.raises(assay.InputError, match=complaint):
            imported("builtin", out)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"languages": ["cobol"]}, "no language 'cobol'"),
        ({"languages": ["Go"]}, "no problems in go"),
        ({"limit": 0}, "limit must be"),
    ],
)
@pytest.mark.extended
def test_a_bad_option_is_named(tmp_path, options, complaint):
    with pytest.raises(assay.InputError, match=complaint):
        imported("builtin", tmp_path / "suite", **options)
