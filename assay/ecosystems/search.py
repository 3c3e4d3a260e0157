"""What the languages' searches for an environment share."""

from collections.abc import Callable, Container, Iterable, Sequence
from datetime import date, timedelta
from typing import Any, TypeVar

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    Failure,
    Provisioner,
    Step,
)
from assay.history import Snapshot
from assay.records.lock import CondaPackage, Lock
from assay.records.verdict import Reason
from assay.toolchains import host_platform

ChoiceT = TypeVar("ChoiceT")


def next_option(options: EnvironmentOptions, problem: EnvironmentProblem) -> EnvironmentOption | None:
    """The next environment that might solve the last one's problem."""
    try:
        return options.send(problem)
    except StopIteration:
        return None


def first_untried(choices: Iterable[ChoiceT], tried: Container[ChoiceT]) -> ChoiceT | None:
    return next((choice for choice in choices if choice not in tried), None)


def first_toolchain(
    change: ChangeView, provisioner: Provisioner, options: Iterable[Sequence[str]]
) -> tuple[CondaPackage, ...] | Failure:
    """The first list of conda specs that can be had, as a channel has gaps; with the user's packages."""
    failures = []
    for specs in options:
        wanted = [*specs, *change.settings.conda_packages]
        found = provisioner.toolchain(wanted) if wanted else ()
        if not isinstance(found, Failure):
            return found
        failures.append(found)
    return failures[0]


def resolve_once(
    provisioner: Provisioner,
    key: str,
    step: Step,
    lock: Lock,
    tree: Snapshot | None = None,
    *,
    output: str,
    cause: Callable[[str], str],
) -> bytes | Failure:
    """The file that an online step leaves, kept under `key`. `cause` puts a failure's log in a few words."""

    def work() -> bytes | Failure:
        answer = provisioner.ask(step, lock, tree, online=True)
        if answer.succeeded:
            return answer.files[output]
        return Failure(Reason.RESOLVE_FAILED, cause(answer.log), answer.log)

    return provisioner.remember(key, work)


def commit_day(change: ChangeView) -> date:
    return date.fromisoformat(change.date[:10])


def day_after(change: ChangeView) -> date:
    """The first day as of which everything published up to the commit can be had."""
    return commit_day(change) + timedelta(days=1)


def quarter_of(day: date) -> date:
    """Its first day: neighbouring commits resolve as of it, and so share an environment."""
    return day.replace(month=day.month - (day.month - 1) % 3, day=1)


def version_of(toolchain: Sequence[CondaPackage], name: str) -> str:
    return next(package.version for package in toolchain if package.name == name)


def new_lock(ecosystem: str, change: ChangeView, toolchain: tuple[CondaPackage, ...], **fields: Any) -> Lock:
    """With what the user's settings add to every environment."""
    settings = change.settings
    return Lock(
        ecosystem=ecosystem,
        platform=host_platform(),
        toolchain=toolchain,
        setup=settings.setup,
        root=settings.root,
        **fields,
    )
