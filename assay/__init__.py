"""Assay mines a benchmark from a git history and measures coding tools on it.

The names in `__all__` are the whole public API. They load on first use, so that `assay --help` is quick.
"""

import importlib
from typing import TYPE_CHECKING

from assay.errors import AssayError, InputError

if TYPE_CHECKING:
    from assay.api import mine, validate
    from assay.exchange.importing import import_benchmark
    from assay.reports import report
    from assay.suite import load_suite
    from assay.tools.protocol import Tool, Workspace
    from assay.trials.api import forecast, run

__all__ = [
    "AssayError",
    "InputError",
    "Tool",
    "Workspace",
    "forecast",
    "import_benchmark",
    "load_suite",
    "mine",
    "report",
    "run",
    "validate",
]

_HOMES = {
    "mine": "api",
    "validate": "api",
    "import_benchmark": "exchange.importing",
    "report": "reports",
    "load_suite": "suite",
    "run": "trials.api",
    "forecast": "trials.api",
    "Tool": "tools.protocol",
    "Workspace": "tools.protocol",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'assay' has no attribute {name!r}")
    return getattr(importlib.import_module(f"assay.{_HOMES[name]}"), name)
