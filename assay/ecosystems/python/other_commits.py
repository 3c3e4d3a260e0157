"""Commits that may have declared a package which this one imports and forgot."""

import functools
import re
from collections.abc import Iterator

from assay.ecosystems.base import ChangeView
from assay.history import ObjectStore, Snapshot
from assay.history.git import MissingObjectError, decode

MOST_TREES = 5
_FILES = ("setup.py", "setup.cfg", "pyproject.toml", "Pipfile", "tox.ini", "*requirements*")


def trees_that_mention(change: ChangeView, module: str) -> Iterator[Snapshot]:
    """The parent, then the newest commits that added or removed the name in a packaging file."""
    yield change.parent
    if change.tip:
        store = change.commit.store
        yield from (Snapshot(store, tree) for tree in _search(store, change.tip, module))


@functools.lru_cache(maxsize=64)
def _search(store: ObjectStore, tip: str, module: str) -> list[str]:
    name = re.sub(r"[\W_]+", "[-_.]+", module)
    options = ("--format=%T", "--no-patch", f"--max-count={MOST_TREES}", "--regexp-ignore-case", f"-G{name}")
    patterns = (pattern for file in _FILES for pattern in (file, f"*/{file}"))
    try:
        found = store.git.run("log", *options, tip, "--", *patterns, variables={"GIT_LITERAL_PATHSPECS": "0"})
    except MissingObjectError:  # a partial clone has no past to ask
        return []
    return decode(found).split()
