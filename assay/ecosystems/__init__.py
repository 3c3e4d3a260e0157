"""Per language: what is a test, what to install, how to run the tests and read their report."""

import importlib.util

from assay.ecosystems.events import read_events
from assay.ecosystems.junit import read_junit
from assay.ecosystems.protocol import Ecosystem
from assay.ecosystems.report import Reader

_CLASSES = ("Python", "Go", "JavaScript", "Rust", "Java", "Cpp", "Custom")
# The order matters to the test half, where a later pattern overrules an earlier one.
ECOSYSTEMS: dict[str, Ecosystem] = {
    name.lower(): getattr(importlib.import_module(f"{__name__}.{name.lower()}"), name)()
    for name in _CLASSES
    if importlib.util.find_spec(f"{__name__}.{name.lower()}")
}
REPORT_READERS: dict[str, Reader] = {
    "events": read_events,
    "junit": read_junit,
    **{name: reader for ecosystem in ECOSYSTEMS.values() for name, reader in ecosystem.readers.items()},
}

__all__ = ["ECOSYSTEMS", "REPORT_READERS", "Ecosystem"]
