"""The events of `go test -json`, and the compiler's errors for the packages that did not build."""

from collections import defaultdict
from collections.abc import Mapping

from assay.ecosystems.report import Report, Status, json_event

STATUSES = {"pass": Status.PASSED, "skip": Status.SKIPPED, "fail": Status.FAILED}
KEPT_LINES = 200


def read_test_events(files: Mapping[str, bytes]) -> Report:
    report = Report()
    for name, content in sorted(files.items()):
        if name.endswith(".errors"):
            package, _, errors = content.decode(errors="replace").partition("\n")
            report.load_errors[package] = errors
        elif name.endswith(".json"):
            _read_package(report, content)
    return report


def _read_package(report: Report, content: bytes) -> None:
    output: dict[str, list[str]] = defaultdict(list)
    outcomes: list[tuple[str, Status]] = []
    started = False
    for line in content.split(b"\n"):
        match json_event(line):
            case {"Package": str(package), "Output": str(text), **rest} if not text.startswith("=== "):
                output[f"{package}::{rest.get('Test', '')}"].append(text)
            case {"Action": "run"}:
                started = True
            case {"Action": str(action), "Package": str(package), "Test": str(test)} if action in STATUSES:
                outcomes.append((f"{package}::{test}", STATUSES[action]))
            case {"Action": "fail", "Package": str(package)} if not started:  # in `init` or `TestMain`
                report.load_errors[package] = "".join(output[f"{package}::"][-KEPT_LINES:])
    for test, status in outcomes:
        report.add(test, status, "" if status is Status.PASSED else "".join(output[test][-KEPT_LINES:]))
