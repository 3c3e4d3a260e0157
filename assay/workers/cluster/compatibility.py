"""What the machines of one command must have in common, or its results would depend on where a job ran."""

import functools
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from assay.errors import InputError
from assay.records.base import digest
from assay.records.sandbox import SandboxInfo
from assay.toolchains import host_platform

# Records travel as pydantic's pickles, and calls are priced on the worker.
_LIBRARIES = ("distributed", "pydantic", "genai-prices")


@functools.cache
def software() -> dict[str, str]:
    return {
        # Installs from two commits have one version number.
        "Assay": f"{version('assay')} (code {_code_hash()})",
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        **{name: version(name) for name in _LIBRARIES},
    }


def _code_hash() -> str:
    package = Path(__file__).parents[2]
    files = {
        path.relative_to(package).as_posix(): path.read_bytes()
        for path in package.rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    return digest(files)[:8]


def sandbox_traits(sandbox: SandboxInfo) -> dict[str, str]:
    return {"the platform": host_platform(), "ceilings by": sandbox.ceilings}


def check_software(found: Mapping[str, str], coordinator: Mapping[str, str]) -> None:
    _check(found, coordinator, "the coordinator", "Install the same versions there, and restart the worker.")


def check_sandbox_traits(found: Mapping[str, str], wanted: Mapping[str, str], first_worker: str) -> None:
    _check(
        found, wanted, first_worker, "Results from the two could not be compared. Use workers of one kind."
    )


def _check(found: Mapping[str, str], wanted: Mapping[str, str], other: str, remedy: str) -> None:
    differences = [
        f"It has {name} {found.get(name, 'of no known version')}, and {other} has {value}."
        for name, value in wanted.items()
        if found.get(name) != value
    ]
    if differences:
        raise InputError(" ".join(differences), remedy)
