"""What all the jobs of one command share on one machine. Every command sets its workers up here."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from assay.cache import Cache
from assay.environments import Environments
from assay.gate import Checker
from assay.history import ObjectStore
from assay.records.task import Task
from assay.sandbox import Sandbox
from assay.suite import Suite
from assay.suite.layout import Layout
from assay.workers.backend import Machine


class WorkerContext:
    def __init__(self, cache: Cache, sandbox: Sandbox, store: ObjectStore) -> None:
        self.cache, self.sandbox, self.store = cache, sandbox, store
        self.environments = Environments(cache, sandbox)
        self.checker = Checker(cache, sandbox, store)


@contextmanager
def open_suite_context(
    suite: Suite, tasks: Iterable[Task], machine: Machine
) -> Iterator[tuple[WorkerContext, Suite]]:
    """With the suite as this machine can read it: a worker of a cluster gets only these tasks' files."""
    layout = Layout(Path())
    parts = {layout.objects}
    for task in tasks:
        parts |= {layout.tasks / task.id, layout.lock(task.environment), layout.image(task.environment)}
    here = replace(suite, folder=machine.folder(suite.folder, sorted(parts)))
    with here.objects(machine.cache) as store:
        yield WorkerContext(machine.cache, machine.sandbox, store), here
