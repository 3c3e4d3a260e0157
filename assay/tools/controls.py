"""The two tools whose scores are known. They take the same path as every other."""

from collections.abc import Mapping
from dataclasses import dataclass

from assay.history import ObjectStore
from assay.records.run import GROUND_TRUTH, NULL
from assay.records.task import Task
from assay.tools.command import Command
from assay.tools.protocol import Workspace
from assay.tools.replay import replay

DO_NOTHING = Command(NULL, "true")


@dataclass(frozen=True)
class GroundTruth:
    store: ObjectStore
    tasks: Mapping[str, Task]
    name: str = GROUND_TRUTH

    def attempt(self, workspace: Workspace) -> None:
        task = self.tasks[workspace.task_id]
        # Whole files, since the fix's patch applies only on top of the test half, which hidden runs withhold.
        replay(self.store, self.store.compare(task.test_tree, task.solution_tree), workspace)
