"""Whether a mine may go on in a folder that already holds one."""

from assay.errors import AssayError, InputError
from assay.history import Repository
from assay.records.suite import Manifest, MineSettings

REMEDY = "Repeat the first command, or choose another `--out`; built environments are shared."


def holds(repository: Repository, commit: str) -> bool:
    return repository.store.sizes([commit]) != [None]


def revision(interrupted: Manifest | None, rev: str, repository: Repository) -> str | None:
    """Where an interrupted mine walked from, unless a rewritten branch has taken that commit away."""
    if interrupted and interrupted.source.rev == rev and holds(repository, interrupted.source.revision):
        return interrupted.source.revision
    return None


def check_history(repository: Repository, revision: str) -> None:
    if not holds(repository, revision):
        raise AssayError(
            f"The history was rewritten during the mine: {repository.location} has lost {revision[:12]}.",
            "Repeat the command to mine the new history. Finished work is saved.",
        ) from None


def check_source(earlier: Manifest, repository: Repository) -> None:
    source = earlier.source
    is_known = holds(repository, source.revision) or source.location == repository.location
    if not is_known or source.object_format != repository.store.object_format:
        raise InputError(
            f"The output folder holds a suite of another repository, {earlier.source.name}.",
            "Choose another `--out`.",
        )


def check_settings(then: MineSettings, now: MineSettings, unfinished: bool) -> None:
    """A finished suite may take new environment settings: only the commits that they cover run again."""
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
    if unfinished and then.overrides != now.overrides:
        raise InputError(
            "The environment settings in assay.toml have changed since this mine was interrupted.", REMEDY
        )
