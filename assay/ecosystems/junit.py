"""JUnit XML, as written by a user's own test command."""

from collections.abc import Mapping
from xml.etree import ElementTree

from assay.ecosystems.report import Report, Status


def read_junit(files: Mapping[str, bytes]) -> Report:
    report = Report()
    for name, content in sorted(files.items()):
        if name.endswith(".xml"):
            try:
                cases = list(ElementTree.fromstring(content).iter("testcase"))
            except (ElementTree.ParseError, LookupError, ValueError):
                continue  # a runner that died half-way passes nothing
            for case in cases:
                _add(report, case)
    return report


def _add(report: Report, case: ElementTree.Element) -> None:
    test = "::".join(filter(None, (case.get("classname"), case.get("name"))))
    problems = [child for child in case if child.tag in ("failure", "error")]
    if problems:
        message = f"{problems[0].get('message', '')}\n{problems[0].text or ''}".strip()
        if problems[0].get("message") == "collection failure":  # pytest's form for a module that did not load
            report.load_errors[test.replace("::", ".")] = message
        else:
            report.add(test, Status.FAILED, message)
    elif case.find("skipped") is not None or case.get("status") in ("notrun", "disabled", "skipped"):
        report.add(test, Status.SKIPPED)
    else:
        report.add(test, Status.PASSED)
