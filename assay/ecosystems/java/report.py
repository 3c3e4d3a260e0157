"""Surefire's and Gradle's JUnit XML, and the compiler's errors for the classes that did not build."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

from assay.ecosystems.report import Report, Status, read_junit

# What the runners call the failure of a class's set-up, for which none of its tests is reported.
WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
QUALIFIED = re.compile(r"[\w$]+(\.[\w$]+)+")
ADDRESS = re.compile(r"(?<=[\w;])@[0-9a-f]{5,8}\b|(?<=\$\$Lambda)[$\d]*/(0x)?[0-9a-f]+")


def read_reports(files: Mapping[str, bytes]) -> Report:
    xml = {name: _with_real_classes(content) for name, content in files.items() if name.endswith(".xml")}
    found, report = read_junit(xml), Report()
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


def _with_real_classes(content: bytes) -> bytes:
    """Some releases of Surefire put a display name, the class's or the method's, where the class belongs."""
    try:
        suite = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError):
        return b""
    real = suite.get("name", "")
    for case in suite.iter("testcase"):
        shown = case.get("classname", "")
        if real and not (shown.startswith(real) or QUALIFIED.fullmatch(shown)):
            is_method = shown.partition("(")[0] == case.get("name", "").partition("(")[0]
            case.set("classname", real if is_method else f"{real}.{shown}")
    return ElementTree.tostring(suite)
