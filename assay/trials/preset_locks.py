"""The locks of presets at another `version`. A run keeps them, so that all its trials install the same."""

from collections.abc import Iterable
from pathlib import Path

from assay.progress import Progress
from assay.records.base import write_atomically
from assay.tools.presets import Preset
from assay.tools.presets.locking import lock_release
from assay.tools.specs import ToolSpec
from assay.trials.worker import TrialWorker
from assay.workers import JobExecutor


def store_locks(
    tools: Iterable[ToolSpec], run: Path, executor: JobExecutor[TrialWorker], progress: Progress
) -> None:
    for preset in (tool.preset for tool in tools):
        if preset and preset.lock_in_run and not (run / preset.lock_in_run).is_file():
            progress.stage(f"Locking {preset.name} {preset.version}")
            for _, lock in executor.map(_lock, [preset]):
                write_atomically(run / preset.lock_in_run, lock)


def _lock(worker: TrialWorker, preset: Preset) -> bytes:
    return lock_release(preset, worker.context.cache, worker.context.environments)
