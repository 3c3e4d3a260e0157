"""Per language: what is a test, what to install, how to run the tests and read their report."""

from assay.ecosystems.base import Ecosystem
from assay.ecosystems.cpp import Cpp
from assay.ecosystems.custom import Custom
from assay.ecosystems.events import read_events
from assay.ecosystems.go import Go
from assay.ecosystems.java import Java
from assay.ecosystems.javascript import JavaScript
from assay.ecosystems.junit import read_junit
from assay.ecosystems.python import Python
from assay.ecosystems.report import Reader
from assay.ecosystems.rust import Rust

# The order matters to the test half, where a later pattern overrules an earlier one.
ECOSYSTEMS: dict[str, Ecosystem] = {
    "python": Python(),
    "go": Go(),
    "javascript": JavaScript(),
    "rust": Rust(),
    "java": Java(),
    "cpp": Cpp(),
    "custom": Custom(),
}
REPORT_READERS: dict[str, Reader] = {
    "events": read_events,
    "junit": read_junit,
    **{name: reader for ecosystem in ECOSYSTEMS.values() for name, reader in ecosystem.readers.items()},
}

__all__ = ["ECOSYSTEMS", "REPORT_READERS", "Ecosystem"]
