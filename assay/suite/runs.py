"""Reading a run's folder, which may still be growing or may have come from someone else."""

from dataclasses import dataclass
from pathlib import Path

from assay.errors import InputError
from assay.records.run import RunManifest, Trial

MANIFEST_FILE = "run.json"
TRIALS_FILE = "trials.jsonl"


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: RunManifest
    trials: tuple[Trial, ...]


def load_run(folder: Path) -> Run:
    manifest = RunManifest.load(folder / MANIFEST_FILE)
    if manifest.n < 1:
        raise InputError(f"{folder / MANIFEST_FILE} is damaged: n is {manifest.n}, and must be at least 1.")
    return Run(folder, manifest, _trials(folder / TRIALS_FILE))


def _trials(path: Path) -> tuple[Trial, ...]:
    if not path.exists():
        return ()
    trials = []
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                trials.append(Trial.from_json(line, f"{path}, line {number},"))
            except InputError:
                if line.endswith(b"\n"):  # otherwise the run is writing it, or was killed while it did
                    raise
    return tuple(trials)


def trial_file(folder: Path, relative: str) -> Path | None:
    """None unless it is a plain file inside the run: a record must not pull a host file into a report."""
    try:
        path = (folder / relative).resolve()
        return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):  # unreadable; a NUL in the name; a loop of links
        return None
