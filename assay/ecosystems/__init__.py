"""Per language: what is a test, what to install, how to run the tests and read their report."""

from assay.ecosystems.custom import Custom
from assay.ecosystems.events import read_events
from assay.ecosystems.junit import read_junit
from assay.ecosystems.protocol import Ecosystem
from assay.ecosystems.python import Python

ECOSYSTEMS: dict[str, Ecosystem] = {"python": Python(), "custom": Custom()}
REPORT_READERS = {"events": read_events, "junit": read_junit}

__all__ = ["ECOSYSTEMS", "REPORT_READERS", "Ecosystem"]
