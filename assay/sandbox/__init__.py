"""Where all code from a repository or a tool runs."""

from assay.sandbox.archives import ArchiveFile, pack, unpack, unpack_into
from assay.sandbox.backends import clear_remains, open_sandbox
from assay.sandbox.protocol import (
    HOME,
    OUT,
    STATE,
    WORK,
    Archive,
    Finished,
    Job,
    Layer,
    Sandbox,
)

__all__ = [
    "HOME",
    "OUT",
    "STATE",
    "WORK",
    "Archive",
    "ArchiveFile",
    "Finished",
    "Job",
    "Layer",
    "Sandbox",
    "clear_remains",
    "open_sandbox",
    "pack",
    "unpack",
    "unpack_into",
]
