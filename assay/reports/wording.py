"""How figures are written, in every report."""

from dataclasses import replace

from assay.analysis.phrases import percent
from assay.records.sandbox import SandboxInfo
from assay.records.scores import Estimate
from assay.records.task import Regression
from assay.reports.document import Bar, Cell, Tone
from assay.stats.proportions import wilson


def span(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} (95% interval {span(estimate)})"


def dollars(amount: float) -> str:
    """A small cost is never rounded to nothing."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:,} min {rest} s" if rest else f"{minutes:,} min"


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


def regression(scope: Regression) -> str:
    if scope == "full":
        return "The whole test suite is graded."
    return "Only the test files that each fix touched are graded, so a break elsewhere goes unseen."
