"""The prompts that a run's tools were given."""

import re
from pathlib import Path

from assay.records.run import RunManifest
from assay.suite.runs import trial_file


def stored_prompt(folder: Path, manifest: RunManifest, task: str) -> str | None:
    """That of a first attempt. None if only controls have tried the task, or answers came from elsewhere."""
    folder = folder.resolve()
    for tool in manifest.tools:
        for number in range(1, manifest.n + 1) if tool.role != "control" else ():
            if path := trial_file(folder, f"trials/{task}/{tool.name}/{number}/prompt.md"):
                text = path.read_bytes().decode(errors="surrogateescape")
                return re.split(r"\n\[attempt \d+\]\n", text, maxsplit=1)[0]
    return None
