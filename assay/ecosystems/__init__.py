"""Per language: what is a test, what to install, how to run the tests and read their report."""

from collections.abc import Mapping

from assay.config.registry import Registry
from assay.ecosystems.declaration import Ecosystem
from assay.ecosystems.report import Reader

ECOSYSTEMS: Mapping[str, Ecosystem] = Registry()


def report_readers() -> dict[str, Reader]:
    """By a task's `report_format`."""
    return {name: reader for each in ECOSYSTEMS.values() for name, reader in each.readers.items()}


__all__ = ["ECOSYSTEMS", "Ecosystem", "report_readers"]
