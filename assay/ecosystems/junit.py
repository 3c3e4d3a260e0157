"""JUnit XML, as written by a user's own test command."""

from collections.abc import Mapping
from xml.etree import ElementTree

from assay.ecosystems.report import Report, Status

BUILD_FAILURE = "build-failure.txt"


def with_build(build_command: str | None, test_command: str) -> str:
    """A build that fails is reported as such, so that a test that does not compile is red."""
    if not build_command:
        return test_command
    log = f'"$ASSAY_REPORT_DIR/{BUILD_FAILURE}"'
    return f"( {build_command}\n) >{log} 2>&1 || {{ cat {log}; exit 1; }}\nrm {log}\n{test_command}"


def read_junit(files: Mapping[str, bytes]) -> Report:
    report = Report()
    if BUILD_FAILURE in files:
        report.load_errors[""] = files[BUILD_FAILURE][-20_000:].decode(errors="replace")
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
