"""How figures are written, in every report."""

from collections.abc import Callable
from dataclasses import replace

from assay.analysis.phrases import counted, dollars, percent
from assay.records.review import Author, ReviewCounts
from assay.records.run import GROUND_TRUTH
from assay.records.sandbox import SandboxInfo
from assay.records.scores import Amount, Estimate, ToolResult
from assay.records.task import Regression
from assay.reports.document import Bar, Cell, Noted, Tone
from assay.stats.proportions import wilson

REWORDED: dict[Author, str] = {
    "user": "reworded by the user",
    "tracker": "reworded from the tracker",
    "model": "reworded by a model (model-labelled)",
}


def span(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} (95% interval {span(estimate)})"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:,.1f}".removesuffix(".0") + " min"


def amount(figure: Amount, written: Callable[[float], str], prefix: str = "") -> Cell:
    value = prefix + written(figure.value)
    if figure.low is None:
        return Noted(value, "too few tasks for an interval")
    if figure.high is None:
        return Noted(value, f"at least {written(figure.low)}")
    low, high = written(figure.low), written(figure.high)
    unit = high.partition(" ")[2]
    return Noted(value, f"{low.removesuffix(f' {unit}')} to {high}")


def cost_per_solved(tool: ToolResult) -> Cell:
    if tool.usage is None:
        return "unknown"
    if tool.cost_per_solved is None:
        return Noted("unknown", "price unknown" if tool.solved_trials else "nothing solved")
    return amount(tool.cost_per_solved, dollars, "about " if tool.usage.estimated_trials else "")


def role_notes(tool: ToolResult) -> str:
    notes = ["demonstration"] if tool.setup.demonstration else []
    if tool.setup.outside_sandbox:
        notes.append("outside the sandbox")
    if tool.role == "baseline":
        notes.append("baseline")
    if tool.role == "control":
        notes.append("control: the real fix" if tool.name == GROUND_TRUTH else "control: no change")
    return ", ".join(notes)


def bar(estimate: Estimate, tone: Tone = "accent") -> Bar:
    return Bar(estimate.value, percent(estimate.value), (estimate.low, estimate.high), span(estimate), tone)


def compact_bar(estimate: Estimate) -> Bar:
    return replace(bar(estimate), compact=True)


def share_bar(count: int, total: int, tone: Tone = "accent") -> Cell:
    return bar(wilson(count, total), tone) if total else "none"


def sandbox(info: SandboxInfo) -> str:
    name = {"docker": "Docker", "bwrap": "bubblewrap"}[info.kind]
    return f"{name}, with ceilings held by {info.ceilings}"


def root_image(info: SandboxInfo) -> str:
    if info.root_pinned:
        return f"Pinned: {info.image}"
    return "Not pinned. Toolchains and dependencies are locked, but the system folders were the host's."


def review(counts: ReviewCounts) -> str:
    decided = {
        "excluded by the user": counts.excluded,
        "included against the audit": counts.included,
        **{words: counts.reworded.get(author, 0) for author, words in REWORDED.items()},
        "with settings that a tool proposed (model-labelled)": counts.repaired,
    }
    parts = [f"{counted(count, 'task')} {words}" for words, count in decided.items() if count]
    return f"{'; '.join(parts) or 'No task was excluded, included or reworded'}."


def regression(scope: Regression) -> str:
    if scope == "full":
        return "The whole test suite is graded."
    return "The test files that each fix touched are graded."
