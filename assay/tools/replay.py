"""Making known changes in the sandbox, as any command would."""

from collections.abc import Sequence

from assay.history import Delta, ObjectStore
from assay.history.git import encode
from assay.tools.protocol import Workspace

_APPLY = 'xargs -0 rm -rf -- <"$ASSAY_INPUT_DIR/changed" && tar -xf "$ASSAY_INPUT_DIR/files.tar"'


def replay(store: ObjectStore, deltas: Sequence[Delta], workspace: Workspace) -> None:
    files = store.edit(store.empty_tree, {delta.path: delta.new for delta in deltas if delta.new})
    changed = b"".join(encode(delta.path) + b"\0" for delta in deltas)
    workspace.run(_APPLY, inputs={"changed": changed, "files.tar": store.archive(files)})
