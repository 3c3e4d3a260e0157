"""The two tools whose scores are known. They edit files in the sandbox, as any command does."""

from collections.abc import Mapping
from dataclasses import dataclass

from assay.history import ObjectStore
from assay.history.git import encode
from assay.records.run import GROUND_TRUTH, NULL
from assay.records.task import Task
from assay.tools.command import Command
from assay.tools.protocol import Workspace

DO_NOTHING = Command(NULL, "true")
# Whole files, since the fix's patch applies only on top of the test half, which hidden runs withhold.
_APPLY = 'xargs -0 rm -rf -- <"$ASSAY_INPUT_DIR/changed" && tar -xf "$ASSAY_INPUT_DIR/fix.tar"'


@dataclass(frozen=True)
class GroundTruth:
    store: ObjectStore
    tasks: Mapping[str, Task]
    name: str = GROUND_TRUTH

    def attempt(self, workspace: Workspace) -> None:
        task = self.tasks[workspace.task_id]
        deltas = self.store.compare(task.test_tree, task.solution_tree)
        fix = self.store.edit(self.store.empty_tree, {each.path: each.new for each in deltas if each.new})
        changed = b"".join(encode(each.path) + b"\0" for each in deltas)
        workspace.run(_APPLY, inputs={"changed": changed, "fix.tar": self.store.archive(fix)})
