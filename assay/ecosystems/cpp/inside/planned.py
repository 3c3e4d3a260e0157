"""What a build by Meson or Make hands to the run of its tests."""

import os
import re
from dataclasses import dataclass, field

WHOLE_TARGET = "ASSAY_WHOLE_TARGET"  # set where the Makefile's test target is to run, whatever was selected
KEPT_CHARACTERS = 4000
EXPECTED_FAILURE = "An expected failure."  # as the reason for a skip, it blames no environment
ERROR = re.compile(r"error\b[: ]|undefined reference|multiple definition|\*\*\* |not found", re.I)


@dataclass
class PlannedRun:
    id: str  # the start of its tests' ids
    command: list[str]
    folder: str
    program: str = ""  # the compiled test, if there is one: a known framework's cases are run one by one
    variables: dict[str, str] = field(default_factory=dict)
    results: str = ""  # a file in which the build tool leaves its verdict
    error: str = ""  # why it could not be built


def run_id(file: str, name: str) -> str:
    """`file` is absolute. One source file may go into several programs."""
    relative = os.path.relpath(file)
    return relative if os.path.basename(name) == os.path.basename(file) else f"{relative}::{name}"


def build_errors(log: str) -> str:
    return "\n".join(filter(ERROR.search, log.splitlines()))[:KEPT_CHARACTERS] or log[-KEPT_CHARACTERS:]
