"""Whether a mine may go on in a folder that already holds one, and with which revision and settings."""

from collections.abc import Iterator
from contextlib import contextmanager

from assay.errors import AssayError, GitError, InputError
from assay.history import Repository
from assay.mining.request import MineRequest, source_of
from assay.records.suite import MineSettings, Selection, Source
from assay.suite.writing import SuiteWriter
from assay.workers import Placement

REMEDY = "Repeat the first command, or choose another `--out`; built environments are shared."


@contextmanager
def pin_source(writer: SuiteWriter, repository: Repository, rev: str) -> Iterator[Source]:
    """Where to walk from. An interrupted mine goes on from its own revision, if the clone still has it."""
    if earlier := writer.earlier():
        _check_same_repository(earlier.source, repository)
    writer.check_edits()
    then = writer.interrupted.source if writer.interrupted else None
    resumed = then.revision if then and then.rev == rev and holds(repository, then.revision) else None
    source = source_of(repository, rev, resumed)
    try:
        yield source
    except (GitError, InputError):
        check_history(repository, source.revision)
        raise


def placement(writer: SuiteWriter, request: MineRequest) -> Placement:
    """`auto` means the kind of sandbox that the folder was mined in."""
    earlier = writer.earlier()
    kind = earlier.settings.sandbox.kind if earlier and request.sandbox == "auto" else request.sandbox
    return Placement(kind, jobs=request.jobs, scheduler=request.scheduler)


def keep_walk(writer: SuiteWriter, selection: Selection) -> Selection:
    """Naming commits walks nothing, so the suite keeps its walk."""
    if selection.commits and (earlier := writer.earlier()):
        return selection.model_copy(update={"walk": earlier.settings.selection.walk})
    return selection


def check_settings(writer: SuiteWriter, now: MineSettings) -> None:
    """A finished suite may take new environment settings: only the commits that they cover run again."""
    if not (earlier := writer.earlier()):
        return
    then = earlier.settings
    compared: list[tuple[str, object, object]] = [
        ("--regression", then.regression, now.regression),
        ("--sandbox", then.sandbox.kind, now.sandbox.kind),
        *(
            ("--timeout" if name == "seconds" else f"limits.{name}", value, getattr(now.limits, name))
            for name, value in then.limits
        ),
    ]
    for name, old, new in compared:
        if old != new:
            raise InputError(
                f"The output folder was mined with {name} {old}, and {new} would change its verdicts.", REMEDY
            )
    if writer.interrupted and then.overrides != now.overrides:
        raise InputError(
            "The environment settings in assay.toml have changed since this mine was interrupted.", REMEDY
        )


def check_history(repository: Repository, revision: str) -> None:
    if not holds(repository, revision):
        raise AssayError(
            f"The history was rewritten during the mine: {repository.location} has lost {revision[:12]}.",
            "Repeat the command to mine the new history. Finished work is saved.",
        ) from None


def holds(repository: Repository, commit: str) -> bool:
    return repository.store.sizes([commit]) != [None]


def _check_same_repository(source: Source, repository: Repository) -> None:
    is_known = holds(repository, source.revision) or source.location == repository.location
    if not is_known or source.object_format != repository.store.object_format:
        raise InputError(
            f"The output folder holds a suite of another repository, {source.name}.",
            "Choose another `--out`.",
        )
