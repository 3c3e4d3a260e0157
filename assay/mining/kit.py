"""What one machine needs in order to examine candidates."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from assay.environments import Environments
from assay.gate import Checker
from assay.history import open_repository
from assay.mining.candidate import Candidate
from assay.mining.examine import Examiner
from assay.records.lock import Lock
from assay.records.sandbox import Image, Root
from assay.records.verdict import Verdict
from assay.workers import Machine, retrying


class Examined(NamedTuple):
    verdict: Verdict
    lock: Lock | None
    image: Image | None  # the root that it ran on


@dataclass(frozen=True)
class MiningKit:
    machine: Machine
    examiner: Examiner

    def make_root(self, root: Root) -> None:
        self.machine.sandbox.image(root)

    def examine(self, candidate: Candidate) -> Examined:
        found = retrying(partial(self.examiner.examine, candidate), self.machine.cache.cancellation)
        image = self.machine.sandbox.image(found.lock.root) if found.lock else None
        return Examined(found.verdict, found.lock, image)


@contextmanager
def open_kit(git_folder: Path, machine: Machine) -> Iterator[MiningKit]:
    cache, sandbox = machine.cache, machine.sandbox
    with open_repository(str(machine.folder(git_folder)), cache) as repository:
        checker = Checker(cache, sandbox, repository.store)
        yield MiningKit(machine, Examiner(repository, Environments(cache, sandbox), checker))
