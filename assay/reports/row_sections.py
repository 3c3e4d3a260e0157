"""What became of imported rows: which were lost, and where the targets differ from the published ones."""

from collections.abc import Iterator, Mapping, Sequence

from assay.analysis.phrases import counted
from assay.records.benchmark import RowOutcome, TargetDifferences
from assay.reports.document import Cell, DataTable, Section

_SHOWN_TESTS = 5


def rows_finding(rows: Mapping[str, RowOutcome]) -> str:
    lost = sum(bool(outcome.why_lost) for outcome in rows.values())
    compared = [outcome.targets for outcome in rows.values() if outcome.targets]
    finding = f"Of the {counted(len(rows), 'row')} asked for, it lost {lost or 'none'}."
    if compared:
        agreeing = sum(each.agree for each in compared)
        finding += f" Targets equal the published ones in {agreeing} of {counted(len(compared), 'task')}."
    return finding


def row_sections(rows: Mapping[str, RowOutcome]) -> Iterator[Section]:
    if lost := [[name, outcome.why_lost] for name, outcome in rows.items() if outcome.why_lost]:
        yield Section("Lost rows", [DataTable(["Row", "Why"], [list[Cell](each) for each in lost])])
    differences: list[list[Cell]] = [
        [name, what, _some(tests)]
        for name, outcome in rows.items()
        if outcome.targets
        for what, tests in _kinds(outcome.targets).items()
        if tests
    ]
    if differences:
        table = DataTable(["Task", "Difference", "Tests"], differences)
        yield Section("Where the graded tests differ from the published ones", [table])


def _kinds(targets: TargetDifferences) -> dict[str, Sequence[str]]:
    return {
        "In FAIL_TO_PASS, but passes without the fix": targets.pass_without_fix,
        "In FAIL_TO_PASS, but does not run and pass here": targets.not_graded,
        "A target here, but not in FAIL_TO_PASS": targets.not_published,
        "In PASS_TO_PASS, but not graded here": targets.pass_to_pass_not_graded,
    }


def _some(tests: Sequence[str]) -> str:
    more = f" and {len(tests) - _SHOWN_TESTS:,} more" if len(tests) > _SHOWN_TESTS else ""
    return ", ".join(tests[:_SHOWN_TESTS]) + more
