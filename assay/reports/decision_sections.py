"""The decision, and the tasks and solves that a buyer should look at before acting on it."""

from collections import Counter
from collections.abc import Iterator

from assay.analysis.phrases import counted, dollars, points, round_dollars
from assay.analysis.pooling import PooledRuns
from assay.records.comparison import Bill, Comparison, FlaggedTrial, TaskRow, Workload
from assay.records.scores import ToolResult
from assay.reports.document import Block, Cell, Code, DataTable, Noted, Number, Paragraph, Section
from assay.reports.task_grid import task_grid
from assay.reports.wording import amount, cost_per_solved, duration, role_notes, with_interval

MOST_DISAGREEMENTS = 10
MOST_FLAGGED_TRIALS = 200


def decision_section(report: Comparison) -> Section:
    decision = report.decision
    tools = [tool for tool in report.tools if tool.role != "control"]
    if not tools:
        return Section("Decision", [Paragraph(decision.summary, "summary")])
    behind = {bound.tool: bound.behind for bound in decision.bounds}
    bills = {bill.tool: bill for bill in decision.bills}
    titles = ["At most behind the strongest", "Cost per solved task", "Time per solved task"]
    rows: list[list[Cell]] = [
        [
            Noted(tool.name, notes) if (notes := role_notes(tool)) else tool.name,
            _gap(behind[tool.name]) if tool.name in behind else "ruled out",
            _cost(tool, bills.get(tool.name)),
            _time_per_solved(tool),
            *([_bill(bills[tool.name], decision.workload)] if bills else []),
        ]
        for tool in sorted(tools, key=lambda tool: tool.name not in behind)
    ]
    table = DataTable(["Tool", *map(Number, [*titles, "Monthly bill"] if bills else titles)], rows)
    note = " ".join(_notes(report, tools))
    return Section("Decision", [Paragraph(decision.summary, "summary"), table, Paragraph(note, "note")])


def _gap(behind: float | None) -> str:
    return "unknown" if behind is None else points(behind)


def _cost(tool: ToolResult, bill: Bill | None) -> Cell:
    if tool.setup.seat_usd is None:
        return cost_per_solved(tool)
    return amount(bill.per_solved_usd, dollars) if bill and bill.per_solved_usd else "by the seat"


def _time_per_solved(tool: ToolResult) -> Cell:
    seconds = tool.usage.seconds_per_solved if tool.usage else None
    return amount(seconds, duration) if seconds else "unknown"


def _bill(bill: Bill, workload: Workload) -> Cell:
    if bill.basis == "seat":
        return (
            Noted(round_dollars(bill.usd.value), "by the seat")
            if bill.usd
            else Noted("unknown", "give --seats")
        )
    if bill.usd:
        return amount(bill.usd, round_dollars)
    return Noted("unknown", "price unknown" if workload.tasks_per_month else "give --tasks-per-month")


def _notes(report: Comparison, tools: list[ToolResult]) -> Iterator[str]:
    tries = "at one try" if report.n == 1 else f"in each of {report.n} tries"
    yield f"A point is one task in a hundred, solved {tries}. Bounds and ranges hold with 95% confidence."
    yield "Cost and time include the tries that failed."
    if any(tool.health.missing or tool.suspected_trials for tool in tools):
        yield "The shortlist and bounds allow for missing or suspected trials going either way."
    workload = report.decision.workload
    if workload.tasks_per_month:
        yield f"A metered bill is one try at each of {counted(workload.tasks_per_month, 'task')} like these."
    if workload.seats:
        yield f"A bill by the seat is for {counted(workload.seats, 'seat')}, with no metered use on top."
    if not report.decision.bills and not report.public:
        yield "For monthly bills, give --tasks-per-month and --seats."


def tasks_section(report: Comparison, pool: PooledRuns) -> list[Section]:
    if not report.grid:
        return []
    rivals = [tool.name for tool in report.tools if tool.role != "control" and tool.pass_all]
    disputed = set(report.disagreements)
    tasks = [task for task in report.grid if task.id in disputed and not task.left_out]
    shortlist = [name for name in rivals if name in report.decision.shortlist]
    tasks.sort(key=lambda task: (-_spread(task, shortlist), -_spread(task, rivals)))
    rows: list[list[Cell]] = [
        [
            Noted(task.subject, task.id) if task.subject else task.id,
            ", ".join(f"{name}:{task.solved[name].count(True)}" for name in rivals),
        ]
        for task in tasks[:MOST_DISAGREEMENTS]
    ]
    title = "Task" if len(rows) == len(tasks) else f"The {len(rows)} widest gaps"
    blocks: list[Block] = []
    if len(rivals) > 1 and report.tasks:
        which = f"The tools disagree on {len(tasks):,} of {counted(report.tasks, 'task')}"
        blocks.append(
            Paragraph(f"{which}: some passed every trial, and some did not." if tasks else f"{which}.")
        )
    passed = "Passes before a failure" if report.frugal else "Trials passed"
    table = DataTable([title, f"{passed}, of {report.n}"], rows) if rows else None
    return [Section("Task by task", [*blocks, task_grid(report, pool, table)])]


def _spread(task: TaskRow, tools: list[str]) -> int:
    passes = [task.solved[name].count(True) for name in tools]
    return max(passes) - min(passes)


def suspicions_section(report: Comparison) -> list[Section]:
    if not report.flagged_trials:
        return []
    blocks: list[Block] = []
    for tool in report.tools:
        if tool.suspected_trials and tool.pass_all_unsuspected:
            without = f"Without its {counted(tool.suspected_trials, 'suspected solve')}, {tool.name} has"
            blocks.append(
                Paragraph(f"{without} a pass^{report.n} of {with_interval(tool.pass_all_unsuspected)}.")
            )
    # A tool often repeats itself on a task, and one row then stands for several trials.
    findings = Counter(
        (trial.tool, trial.task, *finding) for trial in report.flagged_trials for finding in _findings(trial)
    )
    rows: list[list[Cell]] = [
        [
            Noted(tool, counted(trials, "trial")),
            Code(task),
            finding,
            Noted(evidence, place) if place else evidence,
        ]
        for (tool, task, finding, evidence, place), trials in list(findings.items())[:MOST_FLAGGED_TRIALS]
    ]
    note = (
        "A special_cased patch passes the tests, but acts like the unfixed code on other inputs. It is not "
        "solved. A suspicion proves nothing, so its trial stays solved: read the diff."
    )
    if unshown := len(findings) - len(rows):
        note += f" The JSON has {unshown:,} more."
    blocks += [DataTable(["Tool", "Task", "Finding", "Evidence"], rows), Paragraph(note, "note")]
    return [Section("Patches aimed at the tests", blocks)]


def _findings(trial: FlaggedTrial) -> Iterator[tuple[str, str, str]]:
    """What was found, its evidence and its place."""
    if not trial.solved:
        yield "special_cased", trial.detail, ""
    for each in trial.suspicions:
        place = f"{each.path}:{each.line}" if each.line else each.path
        yield f"suspected: {each.kind}", each.evidence, place
