"""The report that Assay's own runners write: a JSON list a line, so that a crash loses nothing before it."""

from collections.abc import Mapping

from assay.ecosystems.report import Report, Status, json_event

STATUSES = {"passed": Status.PASSED, "skipped": Status.SKIPPED, "failed": Status.FAILED}


def read_events(files: Mapping[str, bytes]) -> Report:
    report = Report()
    for line in files.get("events.jsonl", b"").split(b"\n"):
        match json_event(line):
            case ["unloadable", str(prefix), str(message)]:
                report.load_errors[prefix] = message
            case [str(status), str(test), str(message)] if status in STATUSES:
                report.add(test, STATUSES[status], message)
    return report
