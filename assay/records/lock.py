"""A pinned environment. It holds no index address, so it rebuilds from any mirror."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from assay.records.base import Record, Stored, digest
from assay.records.sandbox import Root
from assay.records.service import ServiceRequest


class CondaPackage(Record):
    name: str
    version: str
    build: str
    subdir: str
    file_name: str
    sha256: str
    noarch: str | None = None


class DebianPackage(Record):
    name: str
    version: str
    path: str  # within any mirror
    sha256: str


class LockedService(Record):
    request: ServiceRequest
    conda: tuple[CondaPackage, ...] = ()
    debian: tuple[DebianPackage, ...] = ()


class Package(Record):
    name: str
    version: str
    hashes: tuple[str, ...] = ()
    url: str | None = None  # only where the project's own manifest names one


class Lock(Stored):
    ecosystem: str
    platform: str
    toolchain: tuple[CondaPackage, ...] = ()
    packages: tuple[Package, ...] = ()
    build_packages: tuple[Package, ...] = ()  # what builds the project; its tests cannot see them
    files: dict[str, str] = {}  # manifests and lock files, for a package manager that installs from its own
    source_builds_as_of: str | None = None  # dates the build tools of packages that come only as source
    setup: tuple[str, ...] = ()
    root: Root = Root()
    services: tuple[LockedService, ...] = ()

    @cached_property
    def key(self) -> str:
        return digest(self)[:24]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        vars(copy).pop("key", None)  # or a changed lock would pass for this one
        return copy
