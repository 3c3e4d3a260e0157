"""Telling uv of a project's own indexes."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from assay.ecosystems.base import SCRIPTS, Index
from assay.ecosystems.python.origins import PackageIndex
from assay.errors import InputError
from assay.records.base import Record

# uv puts the indexes in its variables before those in a file, so they are moved to the file's end.
_THEN_THE_USERS = """\
for index in $UV_INDEX $UV_EXTRA_INDEX_URL; do
  case ${{index%%://*}} in *=*) index=${{index#*=}} ;; esac
  printf "[[index]]\\nurl = '%s'\\n" "$index"
done >>{file}
unset UV_INDEX UV_EXTRA_INDEX_URL"""
_NONE_OF_THE_USERS = "unset UV_INDEX UV_EXTRA_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX"


class LockedIndexes(Record):
    """What a lock keeps of how its packages were found."""

    searched: tuple[PackageIndex, ...] = ()
    pinned: dict[str, PackageIndex] = Field(default_factory=dict)
    undated: tuple[str, ...] = ()


def searching(
    command: str, name: str, indexes: Sequence[PackageIndex], only: bool = False
) -> tuple[str, dict[str, bytes]]:
    """The command and its files. uv asks no index after the first that has a package."""
    if not indexes:
        return command, {}
    file = f"{SCRIPTS}/{name}.toml"
    settings = "".join(f"[[index]]\n{_entry(index)}" for index in indexes) + (
        "default = true\n" if only else ""
    )
    variables = _NONE_OF_THE_USERS if only else _THEN_THE_USERS.format(file=file)
    return f"({variables}\n{command} --config-file {file})", {f"{name}.toml": settings.encode()}


def pinning(requirements: Iterable[str], pinned: Mapping[str, PackageIndex]) -> bytes:
    """A pyproject.toml, as no other input of uv's can tie a package to an index."""
    labels = {index: f"pinned-{number}" for number, index in enumerate(dict.fromkeys(pinned.values()))}
    lines = [
        f'[project]\nname = "assay-request"\nversion = "0"\ndependencies = {json.dumps(list(requirements))}',
        *(
            f'[[tool.uv.index]]\nname = "{label}"\nexplicit = true\n{_entry(i)}'
            for i, label in labels.items()
        ),
        "[tool.uv.sources]",
        *(f'"{name}" = {{ index = "{labels[index]}" }}' for name, index in pinned.items()),
    ]
    return "\n".join(lines).encode()


def reached(indexes: Iterable[PackageIndex]) -> tuple[Index, ...]:
    """For a step to declare. One that means something only on the project's machines stops the command."""
    found = tuple(dict.fromkeys(indexes))
    for index in found:
        if not re.fullmatch(r"https?://[^\s${}/][^\s${}]*", index.url):
            raise InputError(
                f"The project takes packages from the index {index.url}, which is not a whole web address.",
                remedy(index),
            )
    return tuple(Index(index.url, index.name) for index in found)


def remedy(index: PackageIndex) -> str:
    return (
        "To use another in its place, add to [environment] in assay.toml:"
        f' replace_indexes = {{ {json.dumps(index.url)} = "NEW ADDRESS" }}, or "" for your own.'
    )


def _entry(index: PackageIndex) -> str:
    return f"url = {json.dumps(index.url, ensure_ascii=False)}\n" + (
        'format = "flat"\n' if index.flat else ""
    )
