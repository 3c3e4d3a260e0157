"""The agent's files with the task's tests laid over them: `lay_tests`, for folders in place of git trees."""

import io
import os
import pkgutil
import posixpath
import tarfile
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from assay.ecosystems.paths import ancestors, matcher
from assay.ecosystems.sections import with_sections
from assay.exchange.harbor.inside.container import START_TREE, files_in

Splice = Callable[[str, str | None, str | None], str | None]


class File(NamedTuple):
    content: bytes  # a link's is its target
    executable: bool = False
    link: bool = False


Files = dict[str, File]


def lay_tests_over(work: Path, tests: Path, rules: Mapping[str, Any], installed: set[str]) -> bytes:
    """As a tar file."""
    wanted = {**_read(START_TREE), **_read(tests / "changed.tar")}
    for path in rules["removed"]:
        wanted.pop(path, None)
    is_test, known = matcher(tuple(rules["protected"])), {*wanted, *rules["never_litter"]}
    present = files_in(work)
    litter = _litter(present, known, rules)
    laid = {
        path: _file(source)
        for path, source in present.items()
        if not is_test(path) and (path in known or (path not in installed and path not in litter))
    }
    restored: dict[str, File | None] = {path: file for path, file in wanted.items() if is_test(path)}
    for path in {*laid, *wanted} - restored.keys():
        if laid.get(path) != wanted.get(path) and (splice := _splice_for(path, rules)):
            restored[path] = _spliced(splice, path, laid.get(path), wanted.get(path))
    tests_files = {path: file for path, file in restored.items() if file}
    in_the_way = {*restored, *(folder for path in tests_files for folder in ancestors(path))}
    kept = (
        path for path in laid if path not in in_the_way and tests_files.keys().isdisjoint(ancestors(path))
    )
    return _archive({path: laid[path] for path in kept} | tests_files)


def _litter(present: Collection[str], known: Collection[str], rules: Mapping[str, Any]) -> set[str]:
    """Whatever lies in a cache, in an ignored build folder, or in a new folder that a program marked."""
    marked = {
        folder
        for path in present
        for folder, name in map(posixpath.split, (path, *ancestors(path)))
        if folder and name in rules["litter_markers"]
    }
    in_use = {folder for path in known for folder in ancestors(path)}
    folders, caches = {*rules["litter_outputs"], *(marked - in_use)}, set(rules["litter_folders"])
    return {
        path
        for path in present
        if not (folders.isdisjoint(ancestors(path)) and caches.isdisjoint(path.split("/")[:-1]))
    }


def _splice_for(path: str, rules: Mapping[str, Any]) -> Splice | None:
    for pattern, function in rules["mixed"].items():
        if matcher((pattern,))(path):
            splice: Splice = pkgutil.resolve_name(function) if function else lambda path, old, new: new
            return splice
    sections = rules["sections"].get(posixpath.basename(path))
    return partial(with_sections, sections=tuple(sections)) if sections else None


def _spliced(splice: Splice, path: str, old: File | None, new: File | None) -> File | None:
    if any(file and file.link for file in (old, new)):
        return new
    text = splice(
        path, *(file.content.decode(errors="surrogateescape") if file else None for file in (old, new))
    )
    if text is None:
        return None
    return File(text.encode(errors="surrogateescape"), any(f and f.executable for f in (old, new)))


def _file(path: Path) -> File:
    if path.is_symlink():
        return File(os.fsencode(os.readlink(path)), link=True)
    return File(path.read_bytes(), bool(path.stat().st_mode & 0o100))


def _read(path: Path) -> Files:
    files = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.issym():
                files[member.name] = File(os.fsencode(member.linkname), link=True)
            elif member.isreg() and (content := archive.extractfile(member)):
                files[member.name] = File(content.read(), bool(member.mode & 0o100))
    return files


def _archive(files: Files) -> bytes:
    buffer, now = io.BytesIO(), int(time.time())
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, file in sorted(files.items()):
            member = tarfile.TarInfo(path)
            member.mode, member.mtime = 0o755 if file.executable else 0o644, now
            if file.link:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(file.content)
            else:
                member.size = len(file.content)
            archive.addfile(member, io.BytesIO(file.content))
    return buffer.getvalue()
