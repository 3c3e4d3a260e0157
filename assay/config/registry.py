"""The registry of ecosystems. It lies this low because `assay.toml` and the sandbox go by it too."""

import functools
import importlib
from collections.abc import Iterator, Mapping
from typing import Any

# Each module has an `ECOSYSTEM`. The order matters to the test half, where a later pattern overrules.
MODULES = {
    "python": "assay.ecosystems.python",
    "go": "assay.ecosystems.go",
    "javascript": "assay.ecosystems.javascript",
    "rust": "assay.ecosystems.rust",
    "java": "assay.ecosystems.java",
    "cpp": "assay.ecosystems.cpp",
    "custom": "assay.ecosystems.custom",
}


class Registry(Mapping[str, Any]):
    """By name. Each is imported on first use."""

    def __getitem__(self, name: str) -> Any:
        return _load(MODULES[name])

    def __iter__(self) -> Iterator[str]:
        return iter(MODULES)

    def __len__(self) -> int:
        return len(MODULES)


@functools.cache
def _load(module: str) -> Any:
    return importlib.import_module(module).ECOSYSTEM
