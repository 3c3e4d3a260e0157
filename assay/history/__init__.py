"""Git. The user's repository is only read: all work is done in a scratch store that borrows its objects."""

from assay.history.git import MissingObjectError, PatchError
from assay.history.snapshot import Snapshot
from assay.history.source import Repository, open_repository
from assay.history.store import Delta, Entry, ObjectStore
from assay.history.walk import Change, walk

__all__ = [
    "Change",
    "Delta",
    "Entry",
    "MissingObjectError",
    "ObjectStore",
    "PatchError",
    "Repository",
    "Snapshot",
    "open_repository",
    "walk",
]
