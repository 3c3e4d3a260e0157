"""The `.git` that a tool is given: one commit, holding what one tree reaches and nothing else."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

from assay.history import ObjectStore
from assay.history.git import decode
from assay.sandbox import pack

_PERSON = "Assay <assay@localhost> 946684800 +0000"
_CONFIG = """\
[core]
repositoryFormatVersion = {version}
fileMode = true
[user]
name = Assay
email = assay@localhost
"""


def git_folder(store: ObjectStore, tree: str) -> Callable[[], bytes]:
    """Gives it as a tar file, made when first asked for: a tool that runs no command needs none."""
    return functools.cache(functools.partial(_git_folder, store, tree))


def _git_folder(store: ObjectStore, tree: str) -> bytes:
    """It is made on the host, so that an image without git will do."""
    text = f"tree {tree}\nauthor {_PERSON}\ncommitter {_PERSON}\n\nStart\n"
    commit = decode(
        store.git.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())
    ).strip()
    config = _CONFIG.format(version=int(store.object_format != "sha1"))
    if store.object_format != "sha1":
        config += f"[extensions]\nobjectFormat = {store.object_format}\n"
    files = {
        "HEAD": b"ref: refs/heads/main\n",
        "refs/heads/main": f"{commit}\n".encode(),
        "config": config.encode(),
    }
    with tempfile.TemporaryDirectory(dir=store.folder) as name:
        folder = Path(name)
        # No search for deltas: the pack lives for one trial.
        store.git.run(
            "pack-objects", "--quiet", "--revs", "--window=0", f"{folder}/pack", stdin=f"{commit}\n".encode()
        )
        files |= {f"objects/pack/{path.name}": path.read_bytes() for path in folder.iterdir()}
        store.git.run("read-tree", tree, variables={"GIT_INDEX_FILE": f"{folder}/index"})
        files["index"] = (folder / "index").read_bytes()
    return pack(files)
