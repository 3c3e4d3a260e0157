"""The two tools whose scores are known. They take the same path as every other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assay.history import Delta, ObjectStore
from assay.history.git import encode
from assay.records.run import GROUND_TRUTH, NULL
from assay.records.task import Task
from assay.tools.command import Command
from assay.tools.protocol import Workspace

DO_NOTHING = Command(NULL, "true")
_APPLY = 'xargs -0 rm -rf -- <"$ASSAY_INPUT_DIR/changed" && tar -xf "$ASSAY_INPUT_DIR/files.tar"'


@dataclass(frozen=True)
class GroundTruth:
    store: ObjectStore
    tasks: Mapping[str, Task]
    name: str = GROUND_TRUTH

    def attempt(self, workspace: Workspace) -> None:
        task = self.tasks[workspace.task_id]
        # Whole files, since the fix's patch applies only on top of the test half, which hidden runs withhold.
        replay(self.store, self.store.compare(task.test_tree, task.solution_tree), workspace)


def replay(store: ObjectStore, deltas: Sequence[Delta], workspace: Workspace) -> None:
    """Makes known changes in the sandbox, as any command would."""
    files = store.edit(store.empty_tree, {delta.path: delta.new for delta in deltas if delta.new})
    changed = b"".join(encode(delta.path) + b"\0" for delta in deltas)
    workspace.run(_APPLY, inputs={"changed": changed, "files.tar": store.archive(files)})
