"""What the ladders of several ecosystems are made of."""

from collections.abc import Generator, Iterable, Sequence
from datetime import date
from typing import Any

from assay.ecosystems.protocol import Failure, Rung, Subject, Symptom, Workshop
from assay.records.lock import CondaPackage, Lock
from assay.toolchains import host_platform

Rungs = Generator[Rung, Symptom, None]


class GeneratedLadder:
    """A ladder written as a generator: `symptom = yield rung`."""

    def __init__(self, rungs: Rungs) -> None:
        self._rungs = rungs

    def climb(self, symptom: Symptom | None) -> Rung | None:
        try:
            return self._rungs.send(symptom) if symptom else next(self._rungs)
        except StopIteration:
            return None


def first_toolchain(
    subject: Subject, workshop: Workshop, options: Iterable[Sequence[str]]
) -> tuple[CondaPackage, ...] | Failure:
    """The first list of conda specs that can be had, as a channel has gaps; with the user's packages."""
    failures = []
    for specs in options:
        wanted = [*specs, *subject.settings.conda_packages]
        found = workshop.toolchain(wanted) if wanted else ()
        if not isinstance(found, Failure):
            return found
        failures.append(found)
    return failures[0]


def quarter_of(day: date) -> date:
    """Its first day: neighbouring commits resolve as of it, and so share an environment."""
    return day.replace(month=day.month - (day.month - 1) % 3, day=1)


def version_of(toolchain: Sequence[CondaPackage], name: str) -> str:
    return next(package.version for package in toolchain if package.name == name)


def new_lock(ecosystem: str, subject: Subject, toolchain: tuple[CondaPackage, ...], **fields: Any) -> Lock:
    """With what the user's settings add to every environment."""
    settings = subject.settings
    return Lock(
        ecosystem=ecosystem,
        platform=host_platform(),
        toolchain=toolchain,
        setup=settings.setup,
        root=settings.root,
        **fields,
    )
