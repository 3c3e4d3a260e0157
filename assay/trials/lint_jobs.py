"""Running linters on a tree, in one sandbox, and reading what they found. Results are cached by tree."""

import io
import json
import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from pydantic import TypeAdapter
from unidiff.patch import PatchSet

from assay.ecosystems.base import WARM
from assay.ecosystems.linting import Linter
from assay.ecosystems.paths import relative
from assay.errors import SandboxError
from assay.history import Snapshot
from assay.history.git import decode
from assay.history.store import LINK, SUBMODULE
from assay.records.base import digest
from assay.records.lint import LintFinding
from assay.records.run import SCORING_RULES
from assay.sandbox import OUT, WORK, Archive, ArchiveFile, Job, unpack
from assay.trials.linters import TaskLinters

Findings = list[LintFinding] | str  # or why there are none to be had

_FLOORS = {"seconds": 900, "memory_mb": 4096, "disk_mb": 4096}
_LARGEST_CACHE_MB = 2048
_KILLED = 128  # a higher exit code tells of a signal
_QUOTED_CHARACTERS = 200
_STORED = TypeAdapter(dict[str, Findings])
# A warm cache was made from another tree, and some linters trust a file that is older than their cache.
_FRESHEN = "find . -type f -exec touch {} +"


class _UnfinishedError(Exception):
    """Carries a fault that may pass out of a cache entry's build, so that no entry is made."""


def run_linters(
    task: TaskLinters, linters: Sequence[Linter], tree: str, changed: Sequence[str]
) -> dict[str, Findings]:
    """By the linter's name. The linters are installed."""
    snapshot = Snapshot(task.context.store, tree)
    targets = {linter.name: _targets(linter, snapshot, changed) for linter in linters}
    due = [linter for linter in linters if targets[linter.name] or linter.takes == "nothing"]
    found: dict[str, Findings] = {linter.name: [] for linter in linters}
    if not due:
        return found

    def build(folder: Path) -> None:
        plain = _STORED.dump_python(_run(task, due, snapshot, targets))
        (folder / "findings.json").write_text(json.dumps(plain))  # pydantic's encoder refuses some names

    layers = [layer.key for layer in task.layers(due)]
    inputs = (task.prepared.environment.key, task.prepared.start_tree, layers, tree, _script(due, targets))
    try:
        entry = task.context.cache.entry("findings", digest(*inputs, SCORING_RULES)[:32], build)
    except _UnfinishedError as error:
        quick = [linter for linter in due if not linter.keeps_cache]
        found |= {linter.name: str(error) for linter in due}
        return found | (run_linters(task, quick, tree, changed) if len(quick) < len(due) else {})
    return found | _STORED.validate_python(json.loads((entry / "findings.json").read_bytes()))


def covered(linter: Linter, changed: Sequence[str]) -> list[str]:
    """From the linter's folder."""
    paths = relative(changed, linter.folder)
    return [path for path in paths if not path.startswith("../") and linter.covers(path)]


def _targets(linter: Linter, tree: Snapshot, changed: Sequence[str]) -> list[str]:
    if linter.takes == "nothing":
        return []
    files, paths = tree.within(linter.folder).files, covered(linter, changed)
    if linter.takes == "files":
        return [f"./{path}" for path in paths if path in files and files[path].mode not in (LINK, SUBMODULE)]
    folders = set(map(posixpath.dirname, paths))
    present = (path for path in files if posixpath.dirname(path) in folders and linter.covers(path))
    return sorted({f"./{posixpath.dirname(path)}" for path in present})


def _script(linters: Sequence[Linter], targets: Mapping[str, list[str]]) -> str:
    """Each leaves its output under its number. A formatter's files are saved and then put back."""
    lines = []
    for number, linter in sorted(enumerate(linters), key=lambda pair: pair[1].read is None):
        out = f"{OUT}/{number}"
        run = f"({linter.command}\n) >{out}.out 2>{out}.err </dev/null; echo $? >{out}.status"
        if linter.read is None:
            run = f'tar -cf /tmp/before "$@"\n{run}\ntar -cf {out}.tar "$@"; tar -xf /tmp/before'
        folder = shlex.quote(f"{WORK}/{linter.folder}")
        lines.append(f"cd {folder} || exit\nset -- {shlex.join(targets[linter.name])}\n{run}")
    return "\n".join([*lines, "true"])


def _run(
    task: TaskLinters, linters: Sequence[Linter], tree: Snapshot, targets: Mapping[str, list[str]]
) -> dict[str, Findings]:
    caching = [linter for linter in linters if linter.keeps_cache]
    warm = _warm_cache(task, caching) if caching else None
    output = io.BytesIO()
    _run_job(task, _job(task, linters, tree.tree, _script(linters, targets), warm), output)
    files = unpack(output.getvalue())
    found = {}
    for number, linter in enumerate(linters):
        own = {name.partition(".")[2]: data for name, data in files.items() if name.startswith(f"{number}.")}
        found[linter.name] = _read(linter, tree, own)
    return found


def _warm_cache(task: TaskLinters, linters: Sequence[Linter]) -> ArchiveFile:
    """From a parent, never from a tool's tree. Tasks with one environment share it, and no tool sees it."""
    if task.cache_fault:
        raise _UnfinishedError(task.cache_fault)
    prepared = task.prepared
    parent, fix = Snapshot(task.context.store, prepared.task.base_tree), [each.path for each in prepared.fix]
    script = _script(linters, {linter.name: _targets(linter, parent, fix) for linter in linters})

    def build(folder: Path) -> None:
        job = _job(task, linters, parent.tree, f"{script}\nfind {WARM} -type l -delete", warm=b"")
        job = replace(job, collect=f"tar -c --format=posix -C {WARM} .", collect_mb=_LARGEST_CACHE_MB)
        with (folder / "warm.tar").open("wb") as output:
            _run_job(task, job, output)

    key = digest(prepared.environment.key, [layer.key for layer in task.layers(linters)], script)[:32]
    try:
        return ArchiveFile(task.context.cache.entry("linter-caches", key, build) / "warm.tar")
    except _UnfinishedError as error:
        task.cache_fault = str(error)
        raise


def _job(
    task: TaskLinters, linters: Sequence[Linter], tree: str, script: str, warm: ArchiveFile | bytes | None
) -> Job:
    """A tool's sandbox, in which `warm` stands in for what the project's build has left in WARM."""
    job = task.job_with(linters)
    inputs = [Archive(WORK, task.context.store.archive(tree)), *job.inputs]
    if warm is not None:
        inputs = [*(each for each in inputs if each.target != WARM), Archive(WARM, warm)]
        script = f"mkdir -p {WARM} && {_FRESHEN}\n{script}"
    limits = {name: max(getattr(job.limits, name), floor) for name, floor in _FLOORS.items()}
    return replace(
        job,
        command=f"{job.command}\n{script}",
        inputs=tuple(inputs),
        limits=job.limits.model_copy(update=limits),
    )


def _run_job(task: TaskLinters, job: Job, output: IO[bytes]) -> None:
    try:
        finished = task.context.sandbox.run(job, output)
    except SandboxError as error:
        raise _UnfinishedError(f"Its sandbox failed: {_quoted(error.cause)}") from None
    if finished.ceiling or finished.oversize:
        raise _UnfinishedError(f"It hit its {finished.ceiling or 'output'} ceiling.")
    if not finished.succeeded:
        raise _UnfinishedError(f"It could not be started: {_quoted(finished.log)}")


def _read(linter: Linter, tree: Snapshot, files: Mapping[str, bytes]) -> Findings:
    """A linter that gives up prints no findings either, and that must not pass for a clean result."""
    status, output = decode(files.get("status", b"")).strip(), files.get("out", b"").decode(errors="replace")
    if not status.isdigit() or int(status) > _KILLED:
        raise _UnfinishedError("It was killed.")
    said = files.get("err", b"").decode(errors="replace").strip() or output
    fault = f"It exited with {status}: {_quoted(said)}"
    if linter.read is None:
        return (
            fault if status != "0" else list(_reformatted(tree.within(linter.folder), files.get("tar", b"")))
        )
    try:
        findings = list(linter.read(output))
    except (ValueError, LookupError, TypeError):
        return fault
    if status != "0" and not (findings and int(status) in linter.exit_codes):
        return fault
    start = posixpath.join(WORK, linter.folder)
    return [
        each.model_copy(update={"path": posixpath.relpath(posixpath.join(start, each.path), WORK)})
        for each in findings
    ]


def _reformatted(folder: Snapshot, archive: bytes) -> Iterator[LintFinding]:
    """A finding for each line, so that a new one shows in a file which was never formatted."""
    store = folder.store
    for name, formatted in unpack(archive).items():
        before = folder.read(name) or b""
        if formatted == before:
            continue
        lines = before.decode(errors="replace").split("\n")
        patch = store.git.run("diff", "--text", "--unified=0", store.write(before), store.write(formatted))
        for hunk in PatchSet(decode(patch).replace("\r", ""))[0]:
            # A hunk that only adds lines is placed at the one before them.
            start = max(hunk.source_start, 1)
            for number in range(start, start + max(hunk.source_length, 1)):
                message = f"Not formatted: {_quoted(lines[number - 1]) or '(an empty line)'}"
                yield LintFinding(path=folder.locate(name), line=number, message=message)


def _quoted(text: str) -> str:
    return " ".join(text.split())[:_QUOTED_CHARACTERS]
