"""Whether a mine may go on in a folder that already holds one."""

from assay.errors import InputError
from assay.history import Repository
from assay.records.suite import Manifest, MineSettings

REMEDY = "Repeat the first command, or choose another `--out`; built environments are shared."


def check_source(earlier: Manifest, repository: Repository) -> None:
    known = repository.store.sizes([earlier.source.revision]) != [None]
    if not known and earlier.source.location != repository.location:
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
