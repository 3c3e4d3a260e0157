"""Reading the files inside jars, wheels and other archives, in which a release of the project may lie."""

import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

ZIPS = (".jar", ".war", ".aar", ".zip", ".whl", ".egg")
TARS = (".tar", ".tar.gz", ".tgz", ".crate", ".tar.bz2", ".tar.xz")
_LARGEST_FILE = 4 << 20
_LARGEST_TAR = 64 << 20  # it has no index, so all of it is read
_DAMAGED = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)

_PACKAGE = re.compile(rb"^\s*package\s+([\w.]+)", re.M)
_COMMENT_OR_STRING = re.compile(rb'//[^\n]*|/\*.*?\*/|"((?:[^"\\\n]|\\.)*)"', re.S)
# What a class file keeps of its source, besides strings: the names of methods that it has or calls.
_METHOD = re.compile(rb"(?<![@\w])([A-Za-z_]\w{3,})\s*\(")
_KEYWORDS = {b"while", b"switch", b"catch", b"return", b"super", b"this", b"synchronized", b"assert", b"when"}
_SHORTEST_STRING = 4


def members_by_file_name(archives: Iterable[Path]) -> dict[str, list[tuple[Path, str]]]:
    found = defaultdict(list)
    for archive in archives:
        for member in _members(archive):
            found[posixpath.basename(member)].append((archive, member))
    return dict(found)


def _members(archive: Path) -> list[str]:
    """Packages ship broken archives, as data for their own tests."""
    try:
        if archive.name.endswith(ZIPS):
            with zipfile.ZipFile(archive) as zipped:
                return [each.filename for each in zipped.infolist() if each.file_size <= _LARGEST_FILE]
        with tarfile.open(archive) as tar:
            return list(_tar_files(tar))
    except _DAMAGED:
        return []


def _tar_files(tar: tarfile.TarFile) -> Iterator[str]:
    for member in tar:
        if member.offset_data + member.size > _LARGEST_TAR:
            return
        if member.isfile() and member.size <= _LARGEST_FILE:
            yield member.name


def read_member(archive: Path, member: str) -> bytes:
    try:
        if archive.name.endswith(ZIPS):
            with zipfile.ZipFile(archive) as zipped, zipped.open(member) as file:
                return file.read(_LARGEST_FILE)
        with tarfile.open(archive) as tar:
            content = tar.extractfile(next(each for each in tar if each.name == member))
            return content.read(_LARGEST_FILE) if content else b""
    except _DAMAGED:
        return b""


def class_file(path: str, source: bytes) -> str | None:
    """Where in a jar a source file's class lies."""
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    package = _PACKAGE.search(source)
    if suffix not in (".java", ".kt", ".groovy") or package is None:
        return None
    return f"{package[1].decode().replace('.', '/')}/{stem}.class"


def compiled_words(source: bytes) -> set[bytes]:
    """The strings and names that compiling leaves as they are."""
    strings = {text for text in _COMMENT_OR_STRING.findall(source) if b"\\" not in text}
    names = set(_METHOD.findall(_COMMENT_OR_STRING.sub(b"", source))) - _KEYWORDS
    return names | {text for text in strings if len(text) >= _SHORTEST_STRING}


def read_class(archive: Path, member: str) -> bytes:
    """With the classes that are nested in it."""
    nested = f"{member.removesuffix('.class')}$"
    return b"".join(
        read_member(archive, each) for each in _members(archive) if each == member or each.startswith(nested)
    )
