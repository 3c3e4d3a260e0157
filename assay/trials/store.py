"""A run's folder, written so that a kill at any moment loses no record and no spend."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from assay.errors import InputError
from assay.gateway.ledger import known_cost, read_calls
from assay.gateway.transcript.storage import continued
from assay.records.base import PARTIAL_SUFFIX, digest, write_atomically
from assay.records.run import RunManifest, StoredAttempt, ToolInfo, Trial
from assay.suite.runs import MANIFEST_FILE, TRIALS_FILE, Run, load_run, trial_file

REQUESTS_FILE = "requests.jsonl"
JUDGE_FILE = "judge-requests.jsonl"
CHECKS_FOLDER = "checks"  # the ledgers of start checks and control requests
EARLIER_FILE = "earlier.jsonl"
_ATTEMPT_FILE = "attempt.json"
_LOCK_FILE = ".lock"
_REWRITE_SECONDS = 2
# A run that is committed must come back whole, whatever the repository's own rules are.
_GIT_FILES = {".gitattributes": "* -text\n", ".gitignore": f"!*\n{_LOCK_FILE}\n"}
EVIDENCE_FILES = {  # by the record's field that names each
    "prompt": "prompt.md",
    "completion": "completion.txt",
    "diff": "diff.patch",
    "tool_log": "tool.log",
    "test_log": "tests.log",
    "transcript": "trajectory.json",  # as Harbor calls it
}


class Slot(NamedTuple):
    """A run has one record for each."""

    task: str
    tool: str
    trial: int

    @classmethod
    def of(cls, trial: Trial) -> "Slot":
        return cls(trial.task, trial.tool, trial.trial)

    @property
    def folder(self) -> str:
        return f"trials/{self.task}/{self.tool}/{self.trial}"


Evidence = dict[str, str | bytes | None]  # by the record's field; None if there is none


class RunFolder:
    def __init__(self, path: Path, manifest: RunManifest, earlier: Run | None = None) -> None:
        """An earlier run's manifest stays on disk until `amend` is called."""
        self.path = path
        self.manifest = manifest
        self.opened_as = earlier.manifest if earlier else manifest
        trials = earlier.trials if earlier else ()
        self.trials = {Slot.of(trial): trial for trial in trials}
        self._lines = {slot: trial.to_json(indent=None) for slot, trial in self.trials.items()}
        self._has_attempt: dict[Slot, bool] = {}  # no other command can write while this one holds the lock
        if earlier is None:
            manifest.save(path / MANIFEST_FILE)
        for name, text in _GIT_FILES.items():
            if not (path / name).exists():
                (path / name).write_text(text)
        self.rewrite()  # which drops a line that a kill tore

    @property
    def controls(self) -> list[ToolInfo]:
        return [tool for tool in self.manifest.tools if tool.role == "control"]

    def is_retired(self, name: str) -> bool:
        return any(tool.name == name and tool.replaced_by for tool in self.manifest.tools)

    def has_attempt(self, slot: Slot) -> bool:
        if slot not in self._has_attempt:
            self._has_attempt[slot] = (self.path / slot.folder / _ATTEMPT_FILE).exists()
        return self._has_attempt[slot]

    def load_attempt(self, slot: Slot) -> StoredAttempt:
        return StoredAttempt.load(self.path / slot.folder / _ATTEMPT_FILE)

    def save_attempt(self, attempt: StoredAttempt, evidence: Evidence) -> StoredAttempt:
        trial = attempt.trial
        if trial.attempts > 1:
            evidence = {field: self._after_earlier(trial, field, text) for field, text in evidence.items()}
        stored = attempt.model_copy(update={"trial": self.save_evidence(trial, evidence)})
        stored.save(self.path / Slot.of(trial).folder / _ATTEMPT_FILE)
        self._has_attempt[Slot.of(trial)] = True
        return stored

    def read(self, relative: str | None) -> bytes:
        if relative is None:
            return b""
        if found := trial_file(self.path.resolve(), relative):
            return found.read_bytes()
        raise InputError(
            f"{self.path / relative} is missing, so its trial cannot be scored.", "Restore the file."
        )

    def save_evidence(self, trial: Trial, evidence: Evidence) -> Trial:
        slot = Slot.of(trial)
        (self.path / slot.folder).mkdir(parents=True, exist_ok=True)
        return trial.model_copy(
            update={field: self._save(slot, field, each) for field, each in evidence.items()}
        )

    def with_evidence(self, trial: Trial) -> Trial:
        """Names the files that the slot has already."""
        names = {field: f"{Slot.of(trial).folder}/{name}" for field, name in EVIDENCE_FILES.items()}
        return trial.model_copy(
            update={field: name for field, name in names.items() if (self.path / name).exists()}
        )

    def add(self, trial: Trial) -> None:
        slot = Slot.of(trial)
        replaces = slot in self.trials
        self.trials[slot], self._lines[slot] = trial, trial.to_json(indent=None)
        if not replaces:
            _append(self.path / TRIALS_FILE, self._lines[slot])
        elif time.monotonic() > self._rewritten + _REWRITE_SECONDS:
            self.rewrite()  # until then a kill costs only the scoring, as the attempt is stored

    def keep_earlier(self, slot: Slot) -> None:
        """Sets a verdict aside, with the evidence that a new one will replace."""
        trial, copies = self.trials[slot], {}
        for field in ("diff", "test_log"):
            name = getattr(trial, field)
            if found := name and trial_file(self.path.resolve(), name):
                copies[field] = f"{slot.folder}/earlier-{digest(trial)[:8]}-{EVIDENCE_FILES[field]}"
                if (self.path / copies[field]).exists():
                    return  # a command that was stopped has done this
                write_atomically(self.path / copies[field], found.read_bytes())
        _append(self.path / EARLIER_FILE, trial.model_copy(update=copies).to_json(indent=None))

    def forget(self, tool: str, tasks: Collection[str] | None = None) -> None:
        """Sets a tool's trials aside, on these tasks or on all, so that they would be made afresh."""
        tasks = {task.id for task in self.opened_as.tasks} if tasks is None else tasks
        for slot in [slot for slot in self.trials if slot.tool == tool and slot.task in tasks]:
            self.keep_earlier(slot)
            del self.trials[slot], self._lines[slot]
        for task in tasks:
            for attempt in (self.path / "trials" / task / tool).glob(f"*/{_ATTEMPT_FILE}"):
                attempt.unlink()
        self._has_attempt.clear()
        self.rewrite()

    def amend(self, **fields: object) -> None:
        self.manifest = self.manifest.model_copy(update=fields)
        self.manifest.save(self.path / MANIFEST_FILE)

    def leave_out(self, task: str, reason: str) -> None:
        self.amend(left_out=self.manifest.left_out | {task: reason})

    def rewrite(self) -> None:
        write_atomically(self.path / TRIALS_FILE, "".join(self._lines.values()).encode())
        self._rewritten = time.monotonic()

    def _after_earlier(self, trial: Trial, field: str, text: str | bytes | None) -> str | bytes | None:
        earlier = self.path / Slot.of(trial).folder / EVIDENCE_FILES[field]
        if field in ("diff", "test_log") or not earlier.exists():
            return text
        if field == "transcript":
            return continued(earlier.read_bytes(), text, trial.attempts)
        return earlier.read_bytes() + (
            b"" if text is None else _encoded(f"\n[attempt {trial.attempts}]\n") + _encoded(text)
        )

    def _save(self, slot: Slot, field: str, content: str | bytes | None) -> str | None:
        name = f"{slot.folder}/{EVIDENCE_FILES[field]}"
        if content is None:
            (self.path / name).unlink(missing_ok=True)  # left by an earlier try
            return None
        (self.path / name).write_bytes(_encoded(content))
        return name


def begun_run(path: Path) -> Run | None:
    """A run that stopped before its first trial, as when a tool failed its start check, binds no setting."""
    earlier = load_run(path) if (path / MANIFEST_FILE).is_file() else None
    return earlier if earlier and (earlier.trials or (path / "trials").exists()) else None


def spent_in(path: Path) -> float:
    """From the ledgers, which also know of trials that were killed before they had a record."""
    places = ("trials/*/*/*", CHECKS_FOLDER)
    ledgers = (ledger for place in places for ledger in path.glob(f"{place}/*{REQUESTS_FILE}"))
    return sum(known_cost(read_calls(ledger)) for ledger in ledgers)


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


def _append(path: Path, line: str) -> None:
    with path.open("a") as file:
        file.write(line)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def open_run_folder(
    path: Path, manifest: RunManifest, resume: Callable[[Run], RunManifest]
) -> Iterator[RunFolder]:
    _claim(path)
    try:
        held = FileLock(path / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another command is writing to {path}.", "Wait for it, or choose another --out."
        ) from None
    with held:
        earlier = begun_run(path)
        folder = RunFolder(path, resume(earlier) if earlier else manifest, earlier)
        try:
            yield folder
        finally:
            folder.rewrite()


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
