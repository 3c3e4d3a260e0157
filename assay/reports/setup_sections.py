"""What the results rest on, and what was compared, in enough detail to run it again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from assay.analysis.phrases import counted, dollars, listed, percent
from assay.records.comparison import WITHHOLDING, Comparison, Exclusion, RunSetup, SolveChecks
from assay.records.run import SuiteInfo
from assay.records.scores import ToolResult
from assay.reports import wording
from assay.reports.document import Bar, Block, Cell, Code, DataTable, Facts, Heading, Paragraph, Section, Tone
from assay.reports.lint_section import lint_coverage
from assay.stats.proportions import wilson

EXCLUSIONS = {
    Exclusion.WITHHELD: "went to no tool",
    Exclusion.CONTROL_FAILED: "failed a control (the real fix must pass, and no change must fail)",
    Exclusion.NOT_SHARED: "did not go to every tool, or changed between runs",
    Exclusion.OTHER_VERSION: "gave way to another version of the same task",
    Exclusion.UNFINISHED: "still had trials to run",
    Exclusion.MISSING_TRIALS: "lost a trial to a fault that was not the tool's",
}
_MOST_EXCLUSIONS = 8
_CHECKS = {
    "other_inputs": "with other inputs",
    "wrong_expectation": "with a wrong expectation",
    "suspicions": "for suspicious code",
    "teardown": "for a failing teardown",
    "whole_change": "in every project of the change",
    "wider_tests": "for breaks in other test files",
}
_TESTS = {
    "hidden": "Hidden from the tools.",
    "visible": "Visible to the tools. A tool can special-case visible tests.",
    None: "Unknown whether they were hidden: answers that were made elsewhere may have had them in view.",
}


def basis_section(report: Comparison) -> Section:
    mined = [run.suite for run in report.runs if not run.suite.benchmark]
    facts = [
        *(("Run", _when(run)) for run in report.runs),
        ("Endpoints", _endpoints(report)),
        ("Left out", _left_out(report)),
        ("Review", wording.review(report.review)),
        *(("Suite's yield", _suite_yield(suite)) for suite in mined),
        *(("Sample", _sample(run)) for run in report.runs if run.sample_seed is not None),
        ("Tests", _TESTS[report.tests]),
        *(("Regression scope", _regression_scope(run)) for run in report.runs if not run.suite.benchmark),
        *(("Root image", wording.root_image(run.sandbox)) for run in report.runs),
    ]
    if unguarded := report.tasks - report.guarded_tasks:
        gap = f"{unguarded:,} of {counted(report.tasks, 'task')} had no planted test"
        facts.append(("Tampering", f"{gap} to expose a test runner that was made to pass everything."))
    if report.solve_checks.tasks:
        facts.append(("Checks on solves", _solve_checks(report.solve_checks)))
    if report.lint_checks.tasks and not report.public:
        facts.append(("Linters", lint_coverage(report.lint_checks)))
    if report.attempts > 1:
        facts.append(("Attempts", f"Up to {report.attempts} in each trial."))
    return Section("What this rests on", [Facts(list(dict.fromkeys(facts))), *_coverage(report)])


def _when(run: RunSetup) -> str:
    day = f"Started on {run.started}" if run.started else "Date not recorded"
    return f"{day}; Assay {run.assay_version or 'version not recorded'}."


def _sample(run: RunSetup) -> str:
    return (
        f"Drawn with seed {run.sample_seed} from the {counted(run.suite.kept, 'task')} of {run.suite.name}, "
        "across directories, sizes and dates."
    )


def _endpoints(report: Comparison) -> str:
    users = defaultdict(list)
    for tool in report.tools:
        if tool.setup.endpoint_host:
            users[tool.setup.endpoint_host].append(tool.name)
    return "; ".join(f"{host}, for {listed(names)}" for host, names in users.items()) or "None recorded"


def _solve_checks(checks: SolveChecks) -> str:
    made = listed([f"{_CHECKS.get(name, name)} on {tasks:,}" for name, tasks in checks.made.items()])
    cut = (
        f" On {checks.cut_short:,}, the time for other test files ran out first." if checks.cut_short else ""
    )
    passed = f"Of the {counted(checks.tasks, 'task')} where a patch passed the tests"
    return f"{passed}, it could be checked {made}.{cut}"


def _regression_scope(run: RunSetup) -> str:
    graded = wording.regression(run.suite.regression)
    if run.wider_seconds:
        return (
            f"{graded} After a solve, other test files ran for up to {run.wider_seconds:g} s, nearest first."
        )
    return (
        graded
        if run.suite.regression == "full"
        else f"{graded} No others ran, so a break elsewhere goes unseen."
    )


def _coverage(report: Comparison) -> Iterator[Block]:
    if not report.coverage:
        return
    others = sum(group.other_changes for group in report.coverage["size"])
    yield Heading("How the tasks differ from the team's other changes")
    for name, title in (("size", "Lines changed"), ("directory", "Directory")):
        found = report.coverage[name]
        total = sum(group.other_changes for group in found)
        rows: list[list[Cell]] = [
            [
                group.label,
                _share(group.tasks, report.tasks, "accent"),
                _share(group.other_changes, total, "muted"),
            ]
            for group in found
        ]
        yield DataTable([title, "Tasks", "Other changes"], rows)
    mined = [run.suite for run in report.runs if not run.suite.benchmark]
    note = f"The other changes are the {others:,} that the mine walked and that gave no task."
    if any(not suite.skips_measured and suite.examined > suite.candidates + 1 for suite in mined):
        note += " They lack those that it skipped, such as changes with no test: mine again to measure them."
    elif others > sum(suite.skips_measured + suite.candidates - suite.kept for suite in mined):
        note += " Those that it skipped are estimated from a sample."
    note += " The results say least where tasks are few and others many."
    yield Paragraph(note, "note")


def _share(count: int, total: int, tone: Tone) -> Bar:
    return Bar(count / total, percent(count / total), tone=tone)


def _left_out(report: Comparison) -> str:
    shown, rest = report.left_out[:_MOST_EXCLUSIONS], report.left_out[_MOST_EXCLUSIONS:]
    parts = [
        f"{counted(len(group.tasks), 'task')} {EXCLUSIONS[group.reason]}"
        + (f" ({WITHHOLDING.get(group.detail, group.detail)})" if group.detail else "")
        for group in shown
    ]
    if rest:
        parts.append(f"{sum(len(group.tasks) for group in rest):,} more, for reasons that the JSON lists")
    total = f"{sum(len(group.tasks) for group in report.left_out):,} in all: " if len(parts) > 1 else ""
    return f"{total}{'; '.join(parts) or 'No task'}."


def _suite_yield(suite: SuiteInfo) -> str:
    if not 0 < suite.kept <= suite.examined:
        return f"{counted(suite.kept, 'task')}, with no record of a mine."
    return (
        f"{counted(suite.kept, 'task')} from {suite.examined:,} examined, or "
        f"{wording.with_interval(wilson(suite.kept, suite.examined))}; "
        f"{counted(suite.candidates, 'candidate')}, "
        f"{counted(suite.environment_failures, 'environment failure')}."
    )


def setup_section(report: Comparison) -> Section:
    blocks: list[Block] = []
    for tool in report.tools:
        if tool.role != "control":
            blocks += [Heading(tool.name), _tool(tool)]
    for number, run in enumerate(report.runs, 1):
        title = f"Run {number}" if len(report.runs) > 1 else "The run"
        blocks += [Heading(f"On {run.suite.name}" if report.suites else title), _run(run)]
    if len(report.runs) > max(len(report.suites), 1):
        note = "Where two runs gave one tool the same task, only the first that completed it counts."
        blocks.append(Paragraph(note, "note"))
    if report.redacted:
        note = "This copy is redacted: it has no code, path, message, test name or name that is not public."
        blocks.append(Paragraph(note, "note"))
    return Section("What was compared", blocks)


def _tool(tool: ToolResult) -> Facts:
    setup = tool.setup
    return _known(
        [
            ("Worked", "Outside the sandbox, driven by a person" if setup.outside_sandbox else None),
            ("Version", setup.version),
            ("Command", Code(setup.command) if setup.command else None),
            ("Model", setup.model),
            ("Price of a seat", None if setup.seat_usd is None else f"{dollars(setup.seat_usd)} a month"),
            ("Models seen", ", ".join(tool.models_seen) or "None"),
            ("Budget for a trial", _budget(setup.budget_usd)),
            ("Time for an attempt", wording.duration(setup.seconds) if setup.seconds else None),
            ("Instruction files", _instruction_files(tool)),
            ("Files given", ", ".join(setup.given_files) or None),
            ("Files removed", ", ".join(setup.removed_files) or None),
            ("Hash", Code(setup.content_hash)),
        ]
    )


def _instruction_files(tool: ToolResult) -> str:
    if tool.setup.outside_sandbox:
        return "Unknown"
    if tool.instruction_tasks is None:
        sought = ", ".join(tool.setup.instruction_files)
        return f"Unknown: it looks for {sought}, and the run does not record what the tasks held"
    held = (f"{file}, in {counted(tasks, 'task')}" for file, tasks in tool.instruction_tasks.items())
    return "; ".join(held) or ("None of the repository's" if tool.setup.given_files else "None")


def _run(run: RunSetup) -> Facts:
    return _known(
        [
            ("Suite", run.suite.name),
            ("Suite's hash", Code(run.suite.content_hash)),
            ("Trials of a task", f"{run.n:,}"),
            ("Time for the tests", wording.duration(run.test_seconds) if run.test_seconds else None),
            ("Sandbox", wording.sandbox(run.sandbox)),
            ("Budget", _budget(run.budget_usd)),
            ("Price table", run.price_table or "None"),
        ]
    )


def _budget(usd: float | None) -> str:
    return "No limit" if usd is None else dollars(usd)


def _known(facts: Iterable[tuple[str, Cell | None]]) -> Facts:
    return Facts([(name, value) for name, value in facts if value])
