"""Taking a tool's changes out of its sandbox.

They are read from the files, never from its `.git`, and go straight into git objects: no path that a tool
chose is ever opened on the host.
"""

import posixpath
import shlex
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from assay.history import Entry, ObjectStore
from assay.history.git import decode, encode
from assay.history.store import FILE, LINK, SUBMODULE
from assay.sandbox import STATE, WORK
from assay.tools.paths import is_inside_tree
from assay.trials.litter import Litter

EXECUTABLE = "100755"
LARGEST_FILE_MB = 32
_BEFORE = f"{STATE}/.before"


class Changes(NamedTuple):
    tree: str
    dropped: tuple[str, ...] = ()  # files that the tool may have meant as part of its change
    excess: str = ""  # the stated limit that it went past, as a sentence; the tree is then unchanged


def _survey(litter: Litter) -> str:
    """A line for each file, which differs once it is written: a process cannot set the change time."""
    passed_over = " -o ".join(f"-name {shlex.quote(name)}" for name in litter.folders)
    return (
        rf"find {WORK} -mindepth 1 \( -name .git -o -type d \( {passed_over or '-false'} \) \) -prune"
        r" -o \( -type f -o -type l \) -printf '%C@,%T@,%i,%m,%s %P\0' | LC_ALL=C sort -z"
    )


def before_command(litter: Litter) -> str:
    """Run once the project is installed, so that what installing leaves is not put down to the tool."""
    return f"{_survey(litter)} >{_BEFORE}"


def collect_command(litter: Litter) -> str:
    """Prints every path, an empty one, and then a tar file of those that were written."""
    return f"""\
[ -f {_BEFORE} ] && before={_BEFORE} || before=/dev/null
{_survey(litter)} | cut -z -d' ' -f2-
printf '\\0'
{_survey(litter)} | LC_ALL=C comm -z -13 "$before" - | cut -z -d' ' -f2- | sed -z 's,^,./,' |
  (cd {WORK} && xargs -0r sh -c 'find "$@" -size -{LARGEST_FILE_MB + 1}M -print0' find) |
  tar -c -C {WORK} --hard-dereference --ignore-failed-read --no-recursion --null -T -"""


def changed_tree(store: ObjectStore, tree: str, collected: IO[bytes], litter: Litter) -> Changes:
    present = _read_paths(collected)
    entries = store.entries(tree)
    edits: dict[str, Entry | None] = {
        path: None for path, entry in entries.items() if path not in present and entry.mode != SUBMODULE
    }
    with tempfile.TemporaryDirectory(dir=store.folder) as folder:
        written: list[tuple[str, str]] = []
        for path, mode, content in _read_files(collected):
            if is_inside_tree(path) and path not in litter:
                Path(folder, str(len(written))).write_bytes(content)
                written.append((path, mode))
        names = encode("".join(f"{folder}/{number}\n" for number in range(len(written))))
        hashing = ("hash-object", "-w", "--no-filters", "--stdin-paths")
        oids = decode(store.git.run(*hashing, stdin=names)).split() if written else []
    edits |= {path: Entry(mode, oid) for (path, mode), oid in zip(written, oids, strict=True)}
    return Changes(store.edit(tree, edits))


def _read_paths(collected: IO[bytes]) -> set[str]:
    listing = bytearray(b"\0")
    while (end := listing.find(b"\0\0", max(len(listing) - (1 << 20) - 1, 0))) < 0:
        if not (chunk := collected.read(1 << 20)):
            return set()
        listing += chunk
    collected.seek(end + 1)
    return set(decode(bytes(listing[1:end])).split("\0"))


def _read_files(collected: IO[bytes]) -> Iterator[tuple[str, str, bytes]]:
    try:
        with tarfile.open(fileobj=collected, mode="r|", encoding="utf-8") as archive:
            for member in archive:
                path = posixpath.normpath(member.name)
                if member.issym():
                    yield path, LINK, encode(member.linkname)
                elif member.isreg() and not member.issparse() and (file := archive.extractfile(member)):
                    yield path, EXECUTABLE if member.mode & 0o100 else FILE, file.read()
    except tarfile.TarError:
        return  # only the tool can have damaged it, and it keeps what came before the damage
