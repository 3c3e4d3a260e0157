"""The rows of a file in SWE-bench's format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assay.errors import InputError
from assay.records.bounded import read_file
from assay.suite.reading import TASK_ID
from assay.suite.rows import Row, read_rows

_REPOSITORY = re.compile(r"\w[\w.-]*(/\.?\w[\w.-]*)*")  # it is looked for under `--repos`, and never above
_LONGEST_ID_BYTES = 200  # it names a folder
_SHOWN_IDS = 5


@dataclass(frozen=True)
class Instance:
    id: str
    repository: str
    base_commit: str
    statement: str
    test_patch: bytes
    patch: bytes
    fail_to_pass: tuple[str, ...]  # as published
    pass_to_pass: tuple[str, ...]

    @property
    def is_published(self) -> bool:
        """Whether it is named as the public sets name theirs. The user's own rows are not."""
        series = self.repository.replace("/", "__")
        return "/" in self.repository and bool(re.fullmatch(rf"(?i){re.escape(series)}-\d+", self.id))


def read_instances(path: Path) -> dict[str, Instance]:
    """By id, in the file's order."""
    found: dict[str, Instance] = {}
    places: dict[str, str] = {}
    for row in read_rows(read_file(path), str(path), "instance_id"):
        instance = _instance(row)
        if found.get(instance.id) == instance:  # two sets that overlap, joined in one file
            continue
        if other := places.get(instance.id.casefold()):  # some file systems ignore case
            raise InputError(f"{row.place}: another row has the id {instance.id} ({other}).")
        found[instance.id], places[instance.id.casefold()] = instance, row.place
    if not found:
        raise InputError(f"{path} holds no rows.")
    return found


def choose(instances: dict[str, Instance], ids: Sequence[str], limit: int | None) -> list[Instance]:
    """Every row, if no id is given."""
    if unknown := [name for name in ids if name not in instances]:
        raise InputError(
            f"No row has the instance_id {unknown[0]!r}.",
            f"Ids include: {', '.join(list(instances)[:_SHOWN_IDS])}.",
        )
    return [each for name, each in instances.items() if name in ids or not ids][:limit]


def _instance(row: Row) -> Instance:
    name, repository, base = (row.text(field).strip() for field in ("instance_id", "repo", "base_commit"))
    if not TASK_ID.fullmatch(name) or len(name.encode()) > _LONGEST_ID_BYTES:
        raise InputError(f"{row.place}: the `instance_id` {name[:80]!r} cannot be a folder's name.")
    if not _REPOSITORY.fullmatch(repository):
        raise InputError(f"{row.place}: `repo` must be a name such as owner/name, not {repository[:80]!r}.")
    if not re.fullmatch(r"[0-9a-fA-F]{7,64}", base):
        raise InputError(f"{row.place}: `base_commit` must be a commit's hash, not {base[:80]!r}.")
    return Instance(
        id=name,
        repository=repository,
        base_commit=base.lower(),
        statement=row.text("problem_statement").encode(errors="replace").decode(),
        test_patch=_patch(row, "test_patch"),
        patch=_patch(row, "patch"),
        fail_to_pass=row.test_ids("FAIL_TO_PASS"),
        pass_to_pass=row.test_ids("PASS_TO_PASS"),
    )


def _patch(row: Row, field: str) -> bytes:
    try:
        return row.text(field).encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise InputError(f"{row.place}: `{field}` holds half of a Unicode character.") from None
