"""`verify FOLDER`: lay the tests over the agent's work, run them, and write the reward that it earns."""

import contextlib
import io
import json
import os
import pkgutil
import posixpath
import subprocess
import sys
import tarfile
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from assay.ecosystems.paths import ancestors
from assay.ecosystems.report import Report
from assay.exchange.harbor.inside import container
from assay.exchange.harbor.inside.container import INSTALLED, OUT, PRIVATE, START_TREE, WORK
from assay.gate.scoring import LayingRules, grade_report, laying_edits, not_passed

LOGS = Path("/logs/verifier")
_MOST_SHOWN = 20
_FILE, _EXECUTABLE, _LINK = "100644", "100755", "120000"

Tree = dict[str, tuple[str, bytes]]  # by path, git's mode and the content; a link's is its target
Settings = Mapping[str, Any]  # check.json


def verify(tests: Path) -> None:
    settings = json.loads((tests / "check.json").read_bytes())
    container.end_processes()
    test_tree = read_tree(START_TREE.read_bytes()) | read_tree((tests / "changed.tar").read_bytes())
    for path in settings["removed"]:
        test_tree.pop(path, None)
    work = agents_tree(WORK, test_tree, set(json.loads(INSTALLED.read_bytes())), settings["ignored"])
    tree = _archive(with_tests(work, test_tree, settings["laying"]))
    with _work_set_aside():
        report = _run_tests(tests, tree, settings["reader"])
    write_reward(report, settings, LOGS)


def agents_tree(work: Path, test_tree: Tree, installed: Collection[str], ignored: Settings) -> Tree:
    """Its files, less the new ones that installing the project or running a program made."""
    present, known = container.files_in(work), {*test_tree, *ignored["never"]}
    marked = {
        folder
        for path in present
        for folder, name in map(posixpath.split, (path, *ancestors(path)))
        if folder and name in ignored["markers"]
    }
    in_use = {folder for path in known for folder in ancestors(path)}
    outputs, caches = {*ignored["outputs"], *(marked - in_use)}, set(ignored["folders"])

    def is_own_work(path: str) -> bool:
        in_cache = not caches.isdisjoint(path.split("/")[:-1])
        return path not in installed and not in_cache and outputs.isdisjoint(ancestors(path))

    return {path: _read_file(file) for path, file in present.items() if path in known or is_own_work(path)}


def with_tests(tree: Tree, test_tree: Tree, laying: Settings) -> Tree:
    mixed = {pattern: pkgutil.resolve_name(name) for pattern, name in laying["mixed"].items()}
    rules = LayingRules(laying["paths"], laying["sections"], mixed, laying["sources"])
    versions = ((path, tree.get(path), test_tree.get(path)) for path in {*tree, *test_tree})
    differences = ((path, old, new) for path, old, new in versions if old != new)
    edits = laying_edits(rules, differences, read=bytes, write=bytes)
    # As in git, a written file displaces any file or folder in its way.
    written = {path: file for path, file in edits.items() if file}
    gone = {*edits, *(folder for path in written for folder in ancestors(path))}
    kept = (path for path in tree if path not in gone and written.keys().isdisjoint(ancestors(path)))
    return {path: tree[path] for path in kept} | written


def write_reward(report: Report, settings: Settings, logs: Path) -> None:
    graded = [*settings["fail_to_pass"], *settings["pass_to_pass"]]
    grade = grade_report(report, settings["fail_to_pass"], settings["pass_to_pass"], settings["planted"])
    # SWE-bench grades by each test's outcome, so a forged report must show no pass at all.
    unmet = frozenset(graded) if grade.forgery else not_passed(report, graded)
    print(grade.forgery or f"{len(graded) - len(unmet)} of {len(graded)} graded tests passed.")
    print("".join(f"Did not pass: {test!a}\n" for test in sorted(unmet)[:_MOST_SHOWN]), end="")
    logs.mkdir(parents=True, exist_ok=True)
    # The code under test may have been able to write here, and Harbor prefers reward.json.
    container.remove(*(logs / name for name in ("reward.json", "reward.txt", "passed.json")))
    (logs / "passed.json").write_text(json.dumps({test: test not in unmet for test in graded}, indent=2))
    (logs / "reward.txt").write_text("1\n" if grade.solved else "0\n")


def _run_tests(tests: Path, tree: bytes, reader: str) -> Report:
    try:
        products = container.install(tests / "install", tree)
        if products is None:
            print("The project does not build.")
            return Report()
        container.run_with(tests / "test", tree, products)
    except subprocess.TimeoutExpired:
        return Report()
    written = {name: path for name, path in container.files_in(OUT).items() if not path.is_symlink()}
    report: Report = pkgutil.resolve_name(reader)({name: path.read_bytes() for name, path in written.items()})
    return report


@contextlib.contextmanager
def _work_set_aside() -> Iterator[None]:
    """The harness may still want what the agent left."""
    subprocess.run(["mv", WORK, PRIVATE / "work"], check=True)
    try:
        yield
    finally:
        container.remove(WORK)
        subprocess.run(["mv", PRIVATE / "work", WORK], check=True)


def _read_file(path: Path) -> tuple[str, bytes]:
    if path.is_symlink():
        return _LINK, os.fsencode(os.readlink(path))
    return _EXECUTABLE if path.stat().st_mode & 0o100 else _FILE, path.read_bytes()


def read_tree(tar: bytes) -> Tree:
    tree = {}
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        for member in archive:
            if member.issym():
                tree[member.name] = _LINK, os.fsencode(member.linkname)
            elif member.isreg() and (content := archive.extractfile(member)):
                tree[member.name] = _EXECUTABLE if member.mode & 0o100 else _FILE, content.read()
    return tree


def _archive(tree: Tree) -> bytes:
    buffer, now = io.BytesIO(), int(time.time())
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, (mode, content) in sorted(tree.items()):
            member = tarfile.TarInfo(path)
            member.mode, member.mtime = 0o755 if mode == _EXECUTABLE else 0o644, now
            if mode == _LINK:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content)
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


if __name__ == "__main__":
    os.chdir("/")
    verify(Path(sys.argv[1]))
