"""The prompts that a run's tools were given."""

import re
from collections.abc import Sequence
from pathlib import Path

from assay.errors import InputError
from assay.records.run import RunManifest
from assay.suite.runs import Run, trial_file


def stored_prompt(folder: Path, manifest: RunManifest, task: str) -> str | None:
    """That of a first attempt. None if only controls have tried the task, or answers came from elsewhere."""
    folder = folder.resolve()
    for tool in manifest.tools:
        for number in range(1, manifest.n + 1) if tool.role != "control" else ():
            if path := trial_file(folder, f"trials/{task}/{tool.name}/{number}/prompt.md"):
                text = path.read_bytes().decode(errors="surrogateescape")
                return re.split(r"\n\[attempt \d+\]\n", text, maxsplit=1)[0]
    return None


def refuse_other_prompts(runs: Sequence[Run]) -> None:
    """Releases differ in what a hidden prompt adds, and a tool that was told more has an easier task."""
    hidden = [run for run in runs if run.manifest.tests == "hidden" and not run.manifest.suite.benchmark]
    first: dict[str, tuple[Path, str]] = {}
    for run in hidden if len(hidden) > 1 else ():
        for task in (task for task in run.manifest.tasks if task.id not in run.manifest.left_out):
            prompt = stored_prompt(run.folder, run.manifest, task.id)
            for key in filter(None, (task.identity, task.content_hash)) if prompt else ():
                folder, given = first.setdefault(key, (run.folder, prompt or ""))
                if given != prompt:
                    raise InputError(
                        f"{folder} and {run.folder} gave the task {task.id} different prompts, so their "
                        "scores cannot be compared.",
                        "Report them separately, or run the older one's tools again.",
                    )
