"""Debian's packages, unpacked with all their libraries, so that their programs run on any root."""

import hashlib
import io
import json
import lzma
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from assay.cache import Cache
from assay.errors import NetworkError
from assay.records.base import digest
from assay.records.lock import DebianPackage
from assay.sandbox import unpack_into
from assay.toolchains import UnavailableError, host_platform

# One that gets no more point releases, each of which takes the packages that it replaces off the mirrors.
RELEASE = "bookworm"
MIRRORS = ("https://deb.debian.org/debian", "https://archive.debian.org/debian")
# Debian's name, the libraries' folder and the loader.
PLATFORMS = {
    "linux-64": ("amd64", "x86_64-linux-gnu", "ld-linux-x86-64.so.2"),
    "linux-aarch64": ("arm64", "aarch64-linux-gnu", "ld-linux-aarch64.so.1"),
}
FIELDS = ("Package", "Version", "Section", "Depends", "Pre-Depends", "Filename", "SHA256")
REMEDY = "Check the network, or point ASSAY_DEBIAN_MIRROR at a mirror of Debian."


def solve(cache: Cache, names: Sequence[str]) -> tuple[DebianPackage, ...]:
    """These, and the libraries that they need. What else they depend on is for a system's administration."""
    architecture = PLATFORMS[host_platform()][0]

    def build(folder: Path) -> None:
        listing = _download(f"dists/{RELEASE}/main/binary-{architecture}/Packages.xz")
        index = {
            entry["Package"]: entry
            for entry in _entries(listing)
            if entry["Package"] in names or entry.get("Section") == "libs"
        }
        if missing := set(names) - index.keys():
            raise UnavailableError(f"Debian's mirror has no {min(missing)}.")
        wanted = list(names)
        for name in wanted:
            needs = f"{index[name].get('Depends', '')},{index[name].get('Pre-Depends', '')}"
            first_choices = dict.fromkeys(re.findall(r"(?:^|,)\s*([\w.+-]+)", needs))
            wanted += [need for need in first_choices if need in index and need not in wanted]
        (folder / "packages.json").write_text(json.dumps([index[name] for name in sorted(wanted)]))

    folder = cache.entry("solutions", digest(RELEASE, sorted(names), architecture)[:24], build)
    return tuple(
        DebianPackage(
            name=each["Package"], version=each["Version"], path=each["Filename"], sha256=each["SHA256"]
        )
        for each in json.loads((folder / "packages.json").read_bytes())
    )


def install(packages: Sequence[DebianPackage], folder: Path, prefix: str) -> None:
    """Fill `folder`, whose `bin` will work once it is mounted at `prefix`. No package script runs."""
    for package in packages:
        content = _download(package.path)
        if hashlib.sha256(content).hexdigest() != package.sha256:
            raise UnavailableError(f"Debian's {package.name} {package.version} does not match its hash.")
        unpack_into(io.BytesIO(_files_of(content)), folder)
    _, libraries, loader = PLATFORMS[host_platform()]
    search = f"{prefix}/lib/{libraries}:{prefix}/usr/lib/{libraries}"
    for name in ("bin", "programs"):
        (folder / name).mkdir()
    for program in [*folder.glob("usr/bin/*"), *folder.glob("usr/sbin/*")]:
        (folder / "bin" / program.name).symlink_to(f"../{program.relative_to(folder)}")
        if not program.is_symlink() and program.read_bytes().startswith(b"\x7fELF"):
            program.rename(folder / "programs" / program.name)
            words = (f"{prefix}/lib/{libraries}/{loader}", "--library-path", search)
            program.write_text(f'#!/bin/sh\nexec {shlex.join(words)} {prefix}/programs/{program.name} "$@"\n')
            program.chmod(0o755)


def _download(path: str) -> bytes:
    import requests  # slow to import, and few commands need it

    own = os.environ.get("ASSAY_DEBIAN_MIRROR")
    for mirror in (own.rstrip("/"),) if own else MIRRORS:
        try:
            reply = requests.get(
                f"{mirror}/{path}", timeout=120, verify=os.environ.get("SSL_CERT_FILE", True)
            )
        except OSError as error:  # its message may hold the mirror's login
            raise NetworkError(f"Debian's mirror did not answer: {type(error).__name__}.", REMEDY) from None
        if reply.ok:
            return reply.content
        if reply.status_code != 404:
            raise NetworkError(f"Debian's mirror answered {reply.status_code} for {path}.", REMEDY)
    raise UnavailableError(f"Debian's mirror has no {path}.")


def _entries(listing: bytes) -> Iterator[dict[str, str]]:
    entry: dict[str, str] = {}
    try:
        with lzma.open(io.BytesIO(listing)) as lines:
            for line in map(bytes.decode, lines):
                name, _, value = line.partition(": ")
                if name in FIELDS:
                    entry[name] = value.strip()
                elif line == "\n" and entry:
                    yield entry
                    entry = {}
    except (lzma.LZMAError, EOFError) as error:
        raise NetworkError(f"Debian's list of packages is damaged: {error}.", REMEDY) from None
    if entry:
        yield entry


def _files_of(package: bytes) -> bytes:
    """A package is an `ar` archive: a signature, then a 60-byte header before each member."""
    position = 8
    while position < len(package):
        header, position = package[position : position + 60], position + 60
        size = int(header[48:58])
        if header.startswith(b"data.tar.xz"):
            return lzma.decompress(package[position : position + size])
        position += size + size % 2
    raise UnavailableError("A package of Debian's holds no data.tar.xz.")
