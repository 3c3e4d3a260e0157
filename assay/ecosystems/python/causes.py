"""What a problem in one environment says about the next one to try."""

import re
import sys
from typing import NamedTuple

from assay.ecosystems.base import ChangeView, EnvironmentProblem, FailureStage
from assay.ecosystems.python import failures, libraries, resolver

VERSION_SPECIFIC = re.compile(r"version_info|PY_VERSION_HEX|\bPY_?3_?\d|\b(PY[23]|is_py[23])\b")
PYTHON_TWO = re.compile(
    r"\b(is_)?py(thon)? ?2(\.?[67x])?\b|\bPY3\b|version_info(\[0\])? ?(<|==) ?\(?[23]\b(?!, ?[1-9])", re.I
)
NAMED_VERSION = re.compile(r"(?<![\d.])3\.(\d\d?)\b|\(3, ?(\d\d?)\b|\bpy_?3_?(\d\d?)", re.I)
STANDARD_MODULES = sys.stdlib_module_names - {"distutils", "dataclasses", "contextvars"}


class PythonCause(NamedTuple):
    stage: FailureStage
    blamed: frozenset[str]  # the packages that did not resolve or build, or the modules that are missing
    minors: set[int]  # the Pythons that a skip, or a fix that showed no red, speaks of
    libraries: frozenset[str] = frozenset()
    speaks_of_two: bool = False


def diagnose(problem: EnvironmentProblem, change: ChangeView) -> PythonCause:
    if problem.stage <= FailureStage.UNBUILT:
        blamed = frozenset(filter(None, [resolver.culprit(problem.log)])) | resolver.unbuilt(problem.log)
        return PythonCause(problem.stage, blamed, set(), libraries.asked_for(problem.log, blamed))
    needs = (*problem.needs, failures.need(problem.log, change))
    missing = frozenset(need.module for need in needs if need and need.module) - STANDARD_MODULES
    text = problem.log
    if problem.stage is FailureStage.PASSING:
        # A fix for one Python shows no red on another, and usually says which it is for.
        text = "\n".join([change.message, *filter(VERSION_SPECIFIC.search, change.source_lines)])
    minors = {int("".join(found)) for found in NAMED_VERSION.findall(text)}
    native = libraries.asked_for(problem.log) | {need.kind for need in needs if need and need.kind}
    return PythonCause(problem.stage, missing, minors, native, bool(PYTHON_TWO.search(text)))
