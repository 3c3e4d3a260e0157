"""What is taken out of a real sandbox as a tool's change."""

import io
import tempfile

import pytest

from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.records.sandbox import Limits
from assay.sandbox import WORK, Archive, Job, open_sandbox, pack
from assay.trials import changes
from assay.trials.ignored_files import IgnoredFiles
from assay.trials.tool_sandbox import git_folder

LIMITS = Limits(seconds=300, memory_mb=1024, cpus=1, processes=64, disk_mb=512, output_mb=1)
START = {
    "pyproject.toml": "",
    "shop/a.py": "1",
    "shop/old.py": "",
    "shop/kept.gen.py": "1",
    "web/.gitignore": "*\n!*/\n!*.js\n!.gitignore\n",
    ".gitignore": "\ufeff/build/\r\n*.gen.py\r\ndata/\r\n!data/back.py\r\n!keep.log\r\nout/\r\n",
}
PUT = 'put() { for f; do mkdir -p "$(dirname "$f")"; echo 2 >"$f"; done; }\n'


@pytest.fixture
def attempt(cache, tmp_path):
    store = ObjectStore(tmp_path)
    start = store.edit(store.empty_tree, {p: Entry(FILE, store.write(t.encode())) for p, t in START.items()})
    ignored_files = IgnoredFiles(Snapshot(store, start), wanted={"shop/wanted.gen.py"})

    def run(command, tree=start, kind="bwrap", has_git=True):
        hide = "" if has_git else "git() { return 127; }\n"
        job = Job(
            f"{hide}{changes.before_command(ignored_files)}\n{PUT}{command}",
            LIMITS,
            inputs=(Archive(WORK, store.archive(tree)), Archive(f"{WORK}/.git", git_folder(store, start)())),
            collect=hide + changes.collect_command(ignored_files),
            collect_mb=512,
        )
        with open_sandbox(cache, kind) as sandbox, tempfile.TemporaryFile() as output:
            assert sandbox.run(job, output).succeeded
            run.bytes_sent = output.tell()
            found = changes.changed_tree(store, tree, output, ignored_files)
        return found, {delta.path for delta in store.compare(start, found.tree)}

    run.store, run.start, run.ignored_files = store, start, ignored_files
    return run


@pytest.mark.parametrize("has_git", [True, False])
def test_ignore_rules_mean_what_they_mean_to_git(attempt, sandbox_kind, has_git):
    kept = "shop/build/__init__.py shop/venv/__init__.py dist/a.py keep.log web/deep/a.js :odd[1]*.py"
    kept += " shop/kept.gen.py shop/wanted.gen.py"
    dropped = "data/back.py shop/new.gen.py web/deep/a.css"
    by_products = "build/lib/a.py out/a.js env/pyvenv.cfg env/lib/a.py b/CMakeCache.txt b/tool debug.log"
    by_products += " shop/__pycache__/a.pyc node_modules/a/index.js .own/a.py"
    command = f"set -f; put {kept} {dropped} {by_products}; echo '*' >.own/.gitignore; rm shop/old.py"
    found, paths = attempt(command, kind=sandbox_kind, has_git=has_git)
    assert paths == {*kept.split(), "shop/old.py"}
    assert found.dropped == tuple(dropped.split())


def test_a_tool_may_change_the_rules(attempt):
    command = "put shop/data/a.py notes/a.txt; printf '!/shop/data/\\n/notes\\n' >>.gitignore"
    assert attempt(command)[1] == {".gitignore", "shop/data/a.py"}


def test_a_build_in_a_source_folder_hides_no_source(attempt):
    assert "shop/new.py" in attempt("put shop/CMakeCache.txt shop/new.py")[1]


FLOOD = "put shop/a.py; mkdir {0}; cd {0}; seq 12000 | xargs touch"


def test_too_many_files_are_refused_unless_they_are_ignored(attempt):
    found, paths = attempt(FLOOD.format("many"))
    assert (paths, "over 5,000 files" in found.excess) == (set(), True)
    found, paths = attempt(FLOOD.format("out"))
    assert (paths, found.excess, found.dropped) == ({"shop/a.py"}, "", ())


def test_too_many_bytes_are_refused_and_never_stored(attempt):
    found, paths = attempt("put shop/a.py; for n in 1 2 3 4 5 6 7 8 9; do truncate -s 30M $n.bin; done")
    assert (paths, "over 32 MB" in found.excess) == (set(), True)
    assert attempt.bytes_sent < 100 * 2**20
    counted = attempt.store.git.text("count-objects", "-v")
    assert int(counted.split("size: ")[1].split()[0]) < 100  # KiB; 30 MB of zeros deflate to more


def test_the_limit_holds_for_all_of_a_tools_commands_together(attempt):
    first, _ = attempt("truncate -s 20M one.bin")
    assert not attempt("touch one.bin", first.tree)[0].excess
    assert "over 32 MB" in attempt("truncate -s 20M two.bin", first.tree)[0].excess


def test_one_huge_file_is_dropped_and_named(attempt):
    found, paths = attempt("put shop/a.py; truncate -s 600M huge")
    assert (paths, found.dropped) == ({"shop/a.py"}, ("huge",))


def test_files_that_are_written_again_unchanged_count_for_nothing(attempt, monkeypatch):
    monkeypatch.setattr(changes, "MOST_FILES", 1)
    assert attempt("find . -type f | xargs touch; put shop/a.py")[1] == {"shop/a.py"}


def test_a_forged_or_damaged_output_reaches_nothing_outside_the_tree(attempt):
    files = {"written": b"x ./a\0", "./../up": b"1", "./.git/config": b"1", "./a": b"1", "./cut": b"1" * 9000}
    found = changes.changed_tree(
        attempt.store, attempt.start, io.BytesIO(pack(files)[:6000]), attempt.ignored_files
    )
    assert [delta.path for delta in attempt.store.compare(attempt.start, found.tree)] == ["a"]
