"""Python 2.7, 3.4 and 3.5, which uv does not serve. Their own pip locks and installs, from a dated index."""

from collections.abc import Sequence

from assay.ecosystems.search import version_of
from assay.records.lock import CondaPackage

SERIES = ("2.7", "3.4", "3.5")  # those that conda-forge has
MARK = "ASSAY_OLD_PYTHON"  # a variable of each plan on one, for the steps that are given no lock


def is_old(version: str) -> bool:
    return ".".join(version.split(".")[:2]) in SERIES


def holds_old(toolchain: Sequence[CondaPackage]) -> bool:
    return any(package.name == "python" for package in toolchain) and is_old(version_of(toolchain, "python"))
