"""The one check that mining, validating and scoring share, and the rules that judge its results."""

from assay.gate.check import Checked, Checker
from assay.gate.laying import holds_inline_tests, lay_tests, splitter_of
from assay.gate.reuse import Reuse
from assay.gate.rules import GradedTests, find_graded_tests

__all__ = [
    "Checked",
    "Checker",
    "GradedTests",
    "Reuse",
    "find_graded_tests",
    "holds_inline_tests",
    "lay_tests",
    "splitter_of",
]
