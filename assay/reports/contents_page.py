"""What an imported suite holds. It was not mined, so it has no yield."""

from collections import Counter

from assay.analysis.phrases import counted
from assay.records.benchmark import ALREADY_PASSES, REFERENCE_FAILS, UNPINNED_TOOLCHAIN, Benchmark
from assay.records.public import Contents, Flagged
from assay.reports.document import Cell, DataTable, Document, Facts, Noted, Number, Section
from assay.reports.row_sections import row_sections, rows_finding
from assay.suite import Suite

_FLAGS = {
    ALREADY_PASSES: "Its tests pass before any change. It counts like any other.",
    REFERENCE_FAILS: "The benchmark's own solution fails, so runs leave it out.",
    UNPINNED_TOOLCHAIN: "No toolchain could be fetched, so it runs on the system's own Python.",
}


def suite_contents(suite: Suite, benchmark: Benchmark) -> Contents:
    manifest = suite.manifest
    return Contents(
        benchmark=benchmark,
        content_hash=manifest.content_hash,
        tasks=len(manifest.tasks),
        languages=Counter(listing.language for listing in manifest.problems.values()),
        seconds=manifest.settings.limits.seconds,
        flagged=tuple(
            Flagged(task=task.id, flags=task.flags, note=manifest.problems[task.id].note)
            for task in suite.tasks
            if task.flags
        ),
        rows={name: outcome for name, outcome in manifest.rows.items() if outcome},
    )


def contents_page(contents: Contents) -> Document:
    benchmark, protocol = contents.benchmark, contents.benchmark.protocol
    counts: list[list[Cell]] = [[language, f"{count:,}"] for language, count in contents.languages.items()]
    facts: list[tuple[str, Cell]] = [
        ("Trials of a task", f"{protocol.n}"),
        ("Attempts in a trial", f"{protocol.attempts}"),
        ("Tests", f"{protocol.tests.capitalize()}, with {contents.seconds:g} s to run"),
    ]
    sections = [
        Section("Tasks", [DataTable(["Language", Number("Tasks")], counts)]),
        Section("How it is run, unless the command says otherwise", [Facts(facts)]),
    ]
    if contents.flagged:
        sections.append(
            Section("Flagged", [DataTable(["Task", "Why"], list(map(_flagged, contents.flagged)))])
        )
    sections += row_sections(contents.rows)
    return Document(
        kind="Imported suite",
        subject=benchmark.name,
        scope=f"Content hash {contents.content_hash[:12]}",
        finding=f"The suite holds {contents.tasks:,} of the {counted(benchmark.size, 'problem')}."
        + (f" {rows_finding(contents.rows)}" if contents.rows else ""),
        warnings=(),
        sections=sections,
    )


def _flagged(each: Flagged) -> list[Cell]:
    why = " ".join(_FLAGS.get(flag, f"{flag}.") for flag in each.flags)
    return [each.task, Noted(why, each.note) if each.note else why]
