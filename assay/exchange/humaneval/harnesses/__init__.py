"""How one problem's test is run, by language."""

from assay.exchange.humaneval.harnesses import cpp, go, java, javascript, python, rust
from assay.exchange.humaneval.harnesses.base import TEST_ID

HARNESSES = {
    "python": python.HARNESS,
    "cpp": cpp.HARNESS,
    "go": go.HARNESS,
    "java": java.HARNESS,
    "javascript": javascript.HARNESS,
    "rust": rust.HARNESS,
}

__all__ = ["HARNESSES", "TEST_ID"]
