"""Reading a run's folder, which may still be growing or may have come from someone else."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from assay.errors import InputError
from assay.records.bounded import check_size
from assay.records.run import RunManifest, Trial

MANIFEST_FILE = "run.json"
TRIALS_FILE = "trials.jsonl"
_LONGEST_LINE_MB = 16


@dataclass(frozen=True)
class Run:
    folder: Path  # with its links resolved
    manifest: RunManifest
    trials: tuple[Trial, ...]

    def pass_rate(self, tool: str | None = None) -> float:
        """pass@1, over the tasks on which a trial of the tool was scored. The default is the first tool."""
        if len(self.manifest.parts) > 1 and any(part.suite.benchmark for part in self.manifest.parts):
            raise InputError(
                f"{self.folder} holds a public benchmark and another suite, whose scores are never pooled.",
                "Read each from `assay.report`.",
            )
        tasks = {task.id for task in self.manifest.tasks} - self.manifest.left_out.keys()
        name = tool or self.manifest.named_tools[0]
        by_task = defaultdict(list)
        for trial in self.trials:
            if self.manifest.frugal and trial.trial > 1:  # only tasks that went well have those
                continue
            if trial.tool == name and trial.solved is not None and trial.task in tasks:
                by_task[trial.task].append(trial.solved)
        if not by_task:
            raise InputError(f"{self.folder} holds no scored trial of {name}.")
        return fmean(map(fmean, by_task.values()))


def load_run(folder: Path) -> Run:
    manifest = RunManifest.load(folder / MANIFEST_FILE)
    if (n := min([manifest.n, *(part.n for part in manifest.parts)])) < 1:
        raise InputError(f"{folder / MANIFEST_FILE} is damaged: n is {n}, and must be at least 1.")
    trials = _trials(folder / TRIALS_FILE)
    if "tests_known" not in manifest.model_fields_set and _was_answered_elsewhere(manifest, trials):
        manifest = manifest.model_copy(update={"tests_known": False})
    return Run(folder.resolve(), manifest, trials)


def supersedes(later: Trial, earlier: Trial) -> bool:
    """Any other second line for a scored trial would be a second chance."""
    return earlier.solved is None or later.rules > earlier.rules


def _was_answered_elsewhere(manifest: RunManifest, trials: tuple[Trial, ...]) -> bool:
    """For a run that is too old to say. Every tool that Assay itself ran was given a prompt."""
    candidates = {tool.name for tool in manifest.tools if tool.role == "candidate"}
    prompts = [trial.prompt for trial in trials if trial.tool in candidates and trial.solved is not None]
    return manifest.tests == "hidden" and bool(prompts) and not any(prompts)


def _trials(path: Path) -> tuple[Trial, ...]:
    if not path.exists():
        return ()
    trials = []
    with path.open("rb") as lines:
        for number, line in enumerate(iter(lambda: lines.readline((_LONGEST_LINE_MB << 20) + 1), b""), 1):
            check_size(len(line), f"{path}, line {number},", _LONGEST_LINE_MB)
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
        path = os.path.realpath(
            os.path.join(folder, relative)
        )  # cheaper than pathlib, and done for every log
    except ValueError:  # a NUL in the name
        return None
    return Path(path) if path.startswith(f"{folder}{os.sep}") and os.path.isfile(path) else None
