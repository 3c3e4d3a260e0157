"""Between a lock's packages and the files of a Maven repository."""

import re
from collections import defaultdict
from collections.abc import Iterable

from assay.records.lock import Package

LISTED = re.compile(
    r"^(?P<hash>[0-9a-f]{64})  \./(?P<group>\S+)/(?P<name>[^/\s]+)/(?P<version>[^/\s]+)"
    r"/(?P=name)-(?P=version)(?:-(?P<classifier>[^/\s]+?))?\.(?P<extension>(?:tar\.)?\w+)$",
    re.M,
)
BOOKKEEPING = ("sha1", "md5", "sha256", "sha512", "asc", "lastUpdated", "lock", "part")


def packages(checksums: str) -> tuple[Package, ...]:
    """From what `sha256sum` prints in a repository. A name is group:artifact:extension[:classifier]."""
    found = {}
    for each in LISTED.finditer(checksums):
        parts = (each["group"].replace("/", "."), *each.group("name", "extension", "classifier"))
        if each["extension"] not in BOOKKEEPING:
            found[":".join(filter(None, parts)), each["version"]] = each["hash"]
    return tuple(
        Package(name=name, version=version, hashes=(f"sha256:{checksum}",))
        for (name, version), checksum in sorted(found.items())
    )


def listing(locked: Iterable[Package]) -> str:
    """A line for each: its checksum, its path and its coordinates."""
    lines = []
    for package in locked:
        _, name, extension, *classifier = package.name.split(":")
        file = f"{'-'.join((name, package.version, *classifier))}.{extension}"
        path = f"{_folder(package)}/{package.version}/{file}"
        lines.append(f"{package.hashes[0].removeprefix('sha256:')} {path} {package.name}:{package.version}\n")
    return "".join(lines)


def indexes(locked: Iterable[Package]) -> dict[str, str]:
    """By folder, the lists of versions that make a range or `+` resolve as it did when it was locked."""
    versions: dict[str, set[str]] = defaultdict(set)
    for package in locked:
        versions[_folder(package)].add(package.version)
    return {folder: _index(sorted(found, key=_numbers)) for folder, found in versions.items()}


def _index(versions: list[str]) -> str:
    listed = "".join(f"<version>{version}</version>" for version in versions)
    newest = f"<latest>{versions[-1]}</latest><release>{versions[-1]}</release>"
    return f"<metadata><versioning>{newest}<versions>{listed}</versions></versioning></metadata>"


def _numbers(version: str) -> tuple[list[int], str]:
    return [int(number) for number in re.findall(r"\d+", version)], version


def _folder(package: Package) -> str:
    group, name, *_ = package.name.split(":")
    return f"{group.replace('.', '/')}/{name}"
