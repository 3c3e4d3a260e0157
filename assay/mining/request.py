"""What the user asked of a mine, checked and made exact."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time
from pathlib import Path, PurePosixPath

from assay.config import FILE_NAME, ConfigFile, MiningConfig
from assay.errors import InputError
from assay.history import Repository, Snapshot
from assay.records.bounded import decode_text
from assay.records.sandbox import SandboxInfo
from assay.records.suite import MineSettings, Selection, Source, Walk
from assay.records.task import Regression


@dataclass(frozen=True)
class MineRequest:
    repo: str
    out: Path = Path("suite")
    rev: str = "HEAD"
    limit: int | None = None
    want: int | None = None
    since: str | None = None
    until: str | None = None
    commits: tuple[str, ...] = ()
    path: str | None = None
    walk: Walk = "changes"
    regression: Regression = "touched"
    sandbox: str = "auto"
    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    config: Path | None = None
    retry: bool = False
    prune: bool = False
    force: bool = False


def source_of(repository: Repository, rev: str, revision: str | None = None) -> Source:
    return Source(
        name=repository.name,
        location=repository.location,
        rev=rev,
        revision=repository.resolve(revision or rev),
        object_format=repository.store.object_format,
    )


def selection_of(request: MineRequest, repository: Repository, revision: str) -> Selection:
    if request.want is not None and request.want < 1:
        raise InputError(f"want must be at least 1, not {request.want}.")
    since, until = _moment("--since", request.since, time.min), _moment("--until", request.until, time.max)
    if since and until and since > until:
        raise InputError(f"--since {request.since} is after --until {request.until}.")
    path = "/".join(PurePosixPath(request.path or "").parts)
    if path and (
        path.startswith(("/", ".."))
        or not repository.store.git.text("rev-list", "-1", revision, "--", f"{path}/")
    ):
        raise InputError(
            f"--path {request.path} names no folder in this history.", "Give it from the repository's root."
        )
    commits = tuple(sorted({repository.resolve(commit) for commit in request.commits}))
    return Selection(
        walk=request.walk,
        limit=request.limit,
        want=request.want,
        since=since,
        until=until,
        commits=commits,
        path=path or None,
    )


def config_of(request: MineRequest, repository: Repository, revision: str) -> MiningConfig:
    """The named file, else the one here, else the repository's: in its work tree, or at the revision."""
    places = [Path(FILE_NAME), *([repository.work_tree / FILE_NAME] if repository.work_tree else [])]
    if path := request.config or next(filter(Path.exists, places), None):
        folder = path.parent.resolve()

        def read(name: str) -> bytes | None:
            # The settings may be the repository's, and must not name a host file.
            file = (folder / name).resolve()
            return file.read_bytes() if file.is_relative_to(folder) and file.is_file() else None

        file = ConfigFile.read(path)
    else:
        read = Snapshot(repository.store, repository.store.tree_of(revision)).read  # type: ignore[assignment]
        file = ConfigFile.parse(read(FILE_NAME) or b"", f"{repository.name}:{FILE_NAME}")

    def dockerfile(name: str) -> str:
        if (content := read(name)) is None:
            raise InputError(
                f"{file.origin}: `dockerfile` names {name}, which is not a file in or below its folder."
            )
        return decode_text(content, name)

    return file.validate(MiningConfig).with_dockerfiles(dockerfile)


def settings_of(
    request: MineRequest, config: MiningConfig, selection: Selection, sandbox: SandboxInfo
) -> MineSettings:
    return MineSettings(
        selection=selection,
        regression=request.regression,
        limits=config.limits.resolve(request.timeout),
        sandbox=sandbox,
        overrides=config.overrides_hash,
    )


def _moment(flag: str, text: str | None, time_of_day: time) -> str | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{flag} {text!r} is not a date.", "Write it as 2021-03-31 or 2021-03-31T12:00:00Z."
        ) from None
    if re.fullmatch(r"[\d-]+", text):
        moment = datetime.combine(moment, time_of_day)
    return (
        (moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        .astimezone(UTC)
        .isoformat(timespec="seconds")
    )
