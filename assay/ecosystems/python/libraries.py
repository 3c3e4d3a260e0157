"""The C libraries and compilers that a failure asks for. They join the toolchain, where builds look."""

import functools
import re
from collections.abc import Collection
from pathlib import Path
from tomllib import loads

from pydantic import BaseModel

from assay.ecosystems.base import TOOLCHAIN

VARIABLES = {"LIBRARY_PATH": f"{TOOLCHAIN}/lib"}  # by which `ctypes.util.find_library` finds them too


class NativeLibrary(BaseModel):
    conda: tuple[str, ...]
    packages: frozenset[str] = frozenset()
    signs: str


@functools.cache
def _known() -> dict[str, NativeLibrary]:
    tables = loads(Path(__file__).with_name("libraries.toml").read_text(encoding="utf-8"))
    return {name: NativeLibrary(**table) for name, table in tables.items()}


def asked_for(log: str, unbuilt: Collection[str] = ()) -> frozenset[str]:
    """`unbuilt` are the packages whose source did not build."""
    return frozenset(
        name
        for name, library in _known().items()
        if not library.packages.isdisjoint(unbuilt) or re.search(library.signs, log, re.M)
    )


def conda_specs(names: Collection[str]) -> list[str]:
    return sorted({spec for name in names for spec in _known()[name].conda})
