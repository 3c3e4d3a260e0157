"""A run's folder, written so that a kill at any moment loses no record and no spend."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from assay.errors import InputError
from assay.gateway.ledger import known_cost, read_calls
from assay.records.base import PARTIAL_SUFFIX, write_atomically
from assay.records.run import RunManifest, Trial
from assay.suite.runs import MANIFEST_FILE, TRIALS_FILE, load_run

REQUESTS_FILE = "requests.jsonl"
JUDGE_FILE = "judge-requests.jsonl"
_LOCK_FILE = ".lock"
EVIDENCE_FILES = {  # by the record's field that names each
    "prompt": "prompt.md",
    "completion": "completion.txt",
    "diff": "diff.patch",
    "tool_log": "tool.log",
    "test_log": "tests.log",
}


class Slot(NamedTuple):
    """A run has one record for each."""

    task: str
    tool: str
    trial: int

    @property
    def folder(self) -> str:
        return f"trials/{self.task}/{self.tool}/{self.trial}"


class Done(NamedTuple):
    """What a job hands back. The record names no evidence until the folder has written it."""

    trial: Trial
    evidence: dict[str, str | bytes | None]


class RunFolder:
    def __init__(self, path: Path, manifest: RunManifest, trials: tuple[Trial, ...]) -> None:
        self.path = path
        self.manifest = manifest
        self.trials = {Slot(trial.task, trial.tool, trial.trial): trial for trial in trials}
        self._lines = {slot: trial.to_json(indent=None) for slot, trial in self.trials.items()}
        manifest.save(path / MANIFEST_FILE)
        self._rewrite()  # which drops a line that a kill tore

    def is_scored(self, slot: Slot) -> bool:
        return slot in self.trials and self.trials[slot].solved is not None

    def spent(self) -> float:
        """From the ledgers, which also know of trials that were killed before they had a record."""
        return sum(
            known_cost(read_calls(ledger)) for ledger in self.path.glob(f"trials/*/*/*/*{REQUESTS_FILE}")
        )

    def add(self, done: Done) -> None:
        slot = Slot(done.trial.task, done.trial.tool, done.trial.trial)
        (self.path / slot.folder).mkdir(parents=True, exist_ok=True)
        paths = {field: self._save(slot, field, content) for field, content in done.evidence.items()}
        replaces = slot in self.trials
        self.trials[slot] = done.trial.model_copy(update=paths)
        self._lines[slot] = self.trials[slot].to_json(indent=None)
        if replaces:
            self._rewrite()
            return
        with (self.path / TRIALS_FILE).open("a") as file:
            file.write(self._lines[slot])
            file.flush()
            os.fsync(file.fileno())

    def leave_out(self, task: str, reason: str) -> None:
        self.manifest = self.manifest.model_copy(update={"left_out": self.manifest.left_out | {task: reason}})
        self.manifest.save(self.path / MANIFEST_FILE)

    def _save(self, slot: Slot, field: str, content: str | bytes | None) -> str | None:
        name = f"{slot.folder}/{EVIDENCE_FILES[field]}"
        if content is None:
            (self.path / name).unlink(missing_ok=True)  # left by an earlier try
            return None
        (self.path / name).write_bytes(
            content.encode(errors="replace") if isinstance(content, str) else content
        )
        return name

    def _rewrite(self) -> None:
        write_atomically(self.path / TRIALS_FILE, "".join(self._lines.values()).encode())


@contextmanager
def open_run_folder(path: Path, manifest: RunManifest) -> Iterator[RunFolder]:
    _claim(path)
    try:
        held = FileLock(path / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another command is writing to {path}.", "Wait for it, or choose another --out."
        ) from None
    with held:
        earlier = load_run(path) if (path / MANIFEST_FILE).exists() else None
        # A run that stopped before its first trial, as when a tool failed its preflight, binds no setting.
        if earlier is None or not (earlier.trials or (path / "trials").exists()):
            yield RunFolder(path, manifest, ())
            return
        if difference := _difference(earlier.manifest, manifest):
            raise InputError(
                f"{path} holds a run with {difference}.",
                "Repeat its settings to resume it, or choose another --out.",
            )
        tables = dict.fromkeys([*(earlier.manifest.price_table or "").split("; "), manifest.price_table])
        kept = {"left_out": earlier.manifest.left_out, "price_table": "; ".join(filter(None, tables)) or None}
        yield RunFolder(path, manifest.model_copy(update=kept), earlier.trials)


def _claim(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {
            name for name in os.listdir(path) if name != _LOCK_FILE and not name.endswith(PARTIAL_SUFFIX)
        }
    except OSError as error:
        raise InputError(f"{path} cannot hold a run: {error.strerror}.", "Choose another --out.") from None
    if names and MANIFEST_FILE not in names:
        raise InputError(f"{path} holds other files, and no run.", "Choose a new or empty folder for --out.")


def _difference(old: RunManifest, new: RunManifest) -> str | None:
    old_tools, new_tools = ({tool.name: tool.content_hash for tool in each.tools} for each in (old, new))
    old_tasks, new_tasks = ({task.id: task.content_hash for task in each.tasks} for each in (old, new))
    changed = [name for name in old_tools if old_tools[name] != new_tools.get(name)]
    differences = {
        f"-n {old.n}": old.n != new.n,
        f"--tests {old.tests}": old.tests != new.tests,
        f"--attempts {old.attempts}": old.attempts != new.attempts,
        f"--sandbox {old.sandbox.kind}": old.sandbox.kind != new.sandbox.kind,
        f"other tools ({', '.join(old_tools)})": old_tools.keys() != new_tools.keys(),
        f"other settings or another time limit for {', '.join(changed)}": bool(changed),
        f"other tasks ({len(old_tasks)} of the suite {old.suite.name})": old_tasks != new_tasks,
        f"the judge {old.judge}" if old.judge else "no judge": old.judge != new.judge,
    }
    return next((words for words, differs in differences.items() if differs), None)
