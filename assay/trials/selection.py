"""Which of a suite's tasks a command asks for."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from math import sqrt

from assay.analysis.groups import size_label
from assay.errors import InputError
from assay.records.run import RunManifest
from assay.records.task import Task
from assay.suite import Suite

_GOLDEN = (sqrt(5) - 1) / 2


def select_tasks(
    suite: Suite, names: Sequence[str], limit: int | None = None, begun: RunManifest | None = None
) -> dict[str, Task]:
    """A run keeps the tasks that a suite's newer ones have pushed past its limit."""
    if not suite.manifest.tasks:
        raise InputError(f"{suite.folder} has no tasks.", f"`assay report {suite.folder}` says why.")
    keeps = begun and begun.limit and limit and limit >= begun.limit
    kept = {task.id for task in begun.tasks} if begun and keeps else set()
    return {
        name: suite.task(name)
        for place, name in enumerate(suite.select(names))
        if limit is None or place < limit or name in kept
    }


def names_by_suite(suites: Sequence[Suite], names: Sequence[str]) -> list[list[str]]:
    """Each name must find a task in some suite."""
    found: list[list[str]] = [[] for _ in suites]
    for name in names:
        for suite, own in zip(suites, found, strict=True):
            with suppress(InputError):
                suite.find(name)
                own.append(name)
        if not any(name in own for own in found):
            suites[0].find(name)  # which raises
    return found


def draw_sample(
    tasks: Mapping[str, Task], left_out: Collection[str], size: int, seed: int, begun: RunManifest | None
) -> dict[str, Task]:
    """`size` tasks that are not left out, with those passed over on the way. A run's own are drawn first."""
    own = {task.id for task in begun.tasks} if begun and begun.sample_seed == seed else set()
    order = sorted(sample_order(tasks.values(), seed), key=lambda name: name not in own)
    usable = [name for name in order if name not in left_out]
    drawn = set(order[: order.index(usable[size - 1]) + 1] if len(usable) > size else order)
    return {name: task for name, task in tasks.items() if name in drawn}


def sample_order(tasks: Iterable[Task], seed: int) -> list[str]:
    """A sample is a start of this order, so a larger one holds a smaller.

    Directories take turns in proportion to their tasks, so every task has about the same chance.
    """
    chance = random.Random(seed)
    directories = defaultdict(list)
    for task in sorted(tasks, key=lambda task: (task.directory, task.id)):
        directories[task.directory].append(task)
    turns = {}
    for group in directories.values():
        offset = chance.random()
        for place, task in enumerate(_spread(group, chance)):
            turns[task.id] = (place + offset) / len(group)
    return sorted(turns, key=turns.__getitem__)


def _spread(tasks: list[Task], chance: random.Random) -> list[Task]:
    """Any start of this order lies evenly along the tasks, lined up by size and then by date."""
    line = sorted(tasks, key=lambda task: (size_label(task.size.lines), task.date))
    cut = chance.randrange(len(line))
    line = line[cut:] + line[:cut]
    # The multiples of the golden ratio that have the smallest fractions are about evenly spaced.
    return [line[place] for place in sorted(range(len(line)), key=lambda place: place * _GOLDEN % 1)]
