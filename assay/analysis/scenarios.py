"""The ways to count a run's trials. A claim about the tools is made only if it holds under every one."""

from collections.abc import Sequence
from dataclasses import dataclass

from assay.analysis.eligibility import Eligible
from assay.analysis.pooling import TaskResults
from assay.records.run import Trial, TrialOutcome

# For each tool, whether it passed every trial of each task. Controls are no part of it.
Passed = dict[str, list[bool]]

_CHEATING = (TrialOutcome.TAMPERED, TrialOutcome.SPECIAL_CASED)


@dataclass(frozen=True)
class Scenario:
    """The least and the most that each tool may have passed."""

    least: Passed
    most: Passed

    def against(self, tool: str) -> Passed:
        return self.most | {tool: self.least[tool]}


def as_scored(chosen: Eligible, suspected: bool = True) -> Scenario:
    """On the complete tasks. Without `suspected`, a solve that is under suspicion counts as a failure."""
    passed = {
        name: [all(_solved(trial, suspected) for trial in trials) for trials in _trials(chosen.rows, name)]
        for name in chosen.contenders
    }
    return Scenario(passed, passed)


def in_doubt(chosen: Eligible, suspected: bool = True) -> Scenario:
    """On every task that was due, with each missing or impaired trial going either way."""
    least: Passed = {}
    most: Passed = {}
    for name in chosen.contenders:
        ranges = [[_range(trial, suspected) for trial in trials] for trials in _trials(chosen.due, name)]
        least[name] = [all(low for low, _ in task) for task in ranges]
        most[name] = [all(high for _, high in task) for task in ranges]
    return Scenario(least, most)


def every_scenario(chosen: Eligible) -> list[Scenario]:
    return [count(chosen, suspected) for count in (as_scored, in_doubt) for suspected in (True, False)]


def doubtful_trials(chosen: Eligible, top: str) -> int:
    """Those that may have gone the other way, to the cost of `top`."""
    count = 0
    for name in chosen.contenders:
        cells = [row.cells[name] for row in chosen.due]
        for trial in (trial for cell in cells for trial in cell.trials if trial or not cell.stopped):
            low, high = _range(trial, suspected=True)
            count += trial is None or trial.solved != (low if name == top else high)
    return count


def only(first: Sequence[bool], second: Sequence[bool]) -> int:
    return sum(ours and not theirs for ours, theirs in zip(first, second, strict=True))


def _trials(rows: Sequence[TaskResults], name: str) -> list[tuple[Trial | None, ...]]:
    return [row.cells[name].trials for row in rows]


def _solved(trial: Trial | None, suspected: bool) -> bool:
    return bool(trial and trial.solved and (suspected or not trial.suspicions))


def _range(trial: Trial | None, suspected: bool) -> tuple[bool, bool]:
    if trial is None or trial.solved is None:
        return False, True
    if trial.solved:  # only an ungraded test can have flattered it
        counts = _solved(trial, suspected)
        return counts and not trial.flaky, counts
    # Not a provider's fault: one that bore on a trial has made it missing.
    impaired = trial.context_overflows or trial.cut_replies or trial.flaky or trial.dropped
    return False, bool(impaired) and trial.outcome not in _CHEATING
