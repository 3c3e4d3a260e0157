"""libtest's JSON events, and the compiler's errors for the crates that did not build."""

from collections.abc import Mapping

from assay.ecosystems.report import Report, Status, json_event

STATUSES = {"ok": Status.PASSED, "ignored": Status.SKIPPED, "failed": Status.FAILED}
EVENT_START = '{ "type": "test"'
KEPT_CHARACTERS = 20_000
NO_TESTS = "no test is compiled with these features"


def read_libtest(files: Mapping[str, bytes]) -> Report:
    """Each file's first line is the start of the ids in it."""
    report = Report()
    for name, content in sorted(files.items()):
        prefix, _, rest = content.decode(errors="replace").partition("\n")
        if name.endswith(".errors"):
            report.load_errors[prefix] = rest
        elif name.endswith(".json"):
            _read_crate(report, prefix, rest)
    return report


def _read_crate(report: Report, crate: str, events: str) -> None:
    if '"test_count": 0 }' in events.partition("\n")[0]:
        report.add(crate, Status.SKIPPED, NO_TESTS)
    for line in events.split("\n"):
        match _event(line):
            case {"name": str(test), "event": str(event), **rest} if event in STATUSES:
                message = "\n".join(str(rest[key]) for key in ("stdout", "message") if key in rest)
                passed = event == "ok"
                report.add(f"{crate}::{test}", STATUSES[event], "" if passed else message[-KEPT_CHARACTERS:])


def _event(line: str) -> object:
    """What a test's child process printed may come before it."""
    _, start, rest = line.partition(EVENT_START)
    return json_event(start + rest)
