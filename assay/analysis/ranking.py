"""Whether the results name a winner."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from assay.analysis.eligibility import Eligible
from assay.analysis.pooling import TaskResults
from assay.records.comparison import Ground, Pair
from assay.records.run import Trial, TrialOutcome
from assay.stats.paired import difference, holm, mcnemar
from assay.stats.proportions import ALPHA, score_interval, wilson

# For each tool, whether it passed every trial of each task. Controls are no part of it.
Passed = Mapping[str, Sequence[bool]]

_MOST_TASKS = 10**12


@dataclass(frozen=True)
class Ranking:
    ground: Ground
    winner: str | None = None
    deciding: Pair | None = None  # the top scorer and the rival that it is least clear of
    more_tasks: int | None = None
    doubtful_trials: int = 0


def pairs(passed: Passed) -> list[Pair]:
    names = list(combinations(passed, 2))
    splits = [(_only(passed[a], passed[b]), _only(passed[b], passed[a])) for a, b in names]
    p_values = [mcnemar(*split) for split in splits]
    rates = {name: wilson(sum(results), len(results)) for name, results in passed.items()}
    return [
        Pair(
            a=a,
            b=b,
            only_a=only_a,
            only_b=only_b,
            difference=difference(only_a, only_b, len(passed[a])),
            p_value=p_value,
            p_adjusted=adjusted,
            intervals_overlap=not (rates[a].lies_above(rates[b]) or rates[b].lies_above(rates[a])),
        )
        for (a, b), (only_a, only_b), p_value, adjusted in zip(
            names, splits, p_values, holm(p_values), strict=True
        )
    ]


def rank(passed: Passed, compared: Sequence[Pair]) -> Ranking:
    """A winner needs a disjoint interval and a significant paired test, against every rival."""
    if len(passed) < 2:
        return Ranking(Ground.NO_RIVAL)
    top = max(passed, key=lambda name: sum(passed[name]))
    contests = [pair for pair in compared if top in (pair.a, pair.b)]
    closest = min(contests, key=lambda pair: (abs(pair.only_a - pair.only_b), -pair.p_adjusted))
    weakest = max(contests, key=lambda pair: pair.p_adjusted)
    if closest.only_a == closest.only_b:
        return Ranking(Ground.TIED, deciding=closest)
    if closest.intervals_overlap:
        return Ranking(Ground.INTERVALS_OVERLAP, None, closest, _more_tasks(passed, compared, top))
    if weakest.p_adjusted > ALPHA:
        return Ranking(Ground.NOT_SIGNIFICANT, None, weakest, _more_tasks(passed, compared, top))
    return Ranking(Ground.SEPARATED, top, weakest)


def _only(first: Sequence[bool], second: Sequence[bool]) -> int:
    return sum(ours and not theirs for ours, theirs in zip(first, second, strict=True))


def _more_tasks(passed: Passed, compared: Sequence[Pair], top: str) -> int:
    """How far the suite must grow, with every share as it is now, for `top` to meet both conditions."""
    tasks = len(passed[top])
    shares = {name: sum(results) / tasks for name, results in passed.items()}
    second = max(share for name, share in shares.items() if name != top)

    def settled(more: int) -> bool:
        size = tasks + more
        if not score_interval(shares[top], size).lies_above(score_interval(second, size)):
            return False
        adjusted = holm(
            [mcnemar(pair.only_a * size / tasks, pair.only_b * size / tasks) for pair in compared]
        )
        return all(p <= ALPHA for p, pair in zip(adjusted, compared, strict=True) if top in (pair.a, pair.b))

    more = bisect_left(range(_MOST_TASKS), True, lo=1, key=settled)
    unit = int(10 ** max(0, len(str(more)) - 2))  # two digits are all that the estimate deserves
    return -(-more // unit) * unit


def under_doubt(ranking: Ranking, chosen: Eligible) -> Ranking:
    """A winner stands only if it also wins with every doubtful trial counted against it."""
    if (winner := ranking.winner) is None:
        return ranking
    passed: dict[str, list[bool]] = {}
    doubtful = 0
    for name in chosen.contenders:
        cells = [[_outcome(trial, name == winner) for trial in each] for each in _trials(chosen.due, name)]
        passed[name] = [all(name != winner if each is None else each for each in cell) for cell in cells]
        doubtful += sum(cell.count(None) for cell in cells)
    if doubtful and rank(passed, pairs(passed)).winner != winner:
        return Ranking(Ground.IN_DOUBT, doubtful_trials=doubtful)
    return replace(ranking, doubtful_trials=doubtful)


def _trials(rows: Sequence[TaskResults], name: str) -> list[tuple[Trial | None, ...]]:
    return [row.cells[name].trials for row in rows]


def _outcome(trial: Trial | None, of_winner: bool) -> bool | None:
    """None where it could have gone the other way, and the winner would have lost by that."""
    if trial is None or trial.solved is None:
        return None
    if trial.solved:  # only an ungraded test can have flattered it
        return None if of_winner and trial.flaky else True
    # Not a provider's fault: one that bore on a trial has made it missing.
    impaired = trial.context_overflows or trial.cut_replies or trial.flaky or trial.dropped
    return None if impaired and not of_winner and trial.outcome != TrialOutcome.TAMPERED else False
