"""Surefire's and Gradle's JUnit XML, and the compiler's errors for the classes that did not build."""

import re
from collections.abc import Mapping

from assay.ecosystems.junit import read_junit
from assay.ecosystems.report import Report, Status

# What the runners call the failure of a class's set-up, for which none of its tests is reported.
WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
ADDRESS = re.compile(r"(?<=[\w;])@[0-9a-f]{5,8}\b|(?<=\$\$Lambda)[$\d]*/(0x)?[0-9a-f]+")


def read_reports(files: Mapping[str, bytes]) -> Report:
    found, report = read_junit(files), Report()
    for test, status in found.statuses.items():
        owner, _, name = test.partition("::")
        message, prefix = found.messages.get(test, ""), owner.replace("$", ".")
        if status is Status.FAILED and name in (*WHOLE_CLASS, owner):
            report.load_errors[prefix] = message
        else:
            report.add(f"{prefix}::{ADDRESS.sub('', name)}", status, message)
    for name, content in files.items():
        if name.endswith(".errors"):
            prefix, _, errors = content.decode(errors="replace").partition("\n")
            report.load_errors[prefix] = errors
    return report
