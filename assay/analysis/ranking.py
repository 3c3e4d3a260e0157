"""Whether the results name a winner."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from assay.analysis.eligibility import Eligible
from assay.analysis.scenarios import Passed, Scenario, as_scored, doubtful_trials, in_doubt, only
from assay.records.comparison import Ground, Pair
from assay.stats.paired import difference, growth_factor, holm, mcnemar
from assay.stats.proportions import ALPHA, score_interval, wilson

_MOST_TASKS = 10**12


@dataclass(frozen=True)
class Ranking:
    ground: Ground
    winner: str | None = None
    pairs: Sequence[Pair] = ()
    deciding: Pair | None = None  # the top scorer and the rival that it is least clear of
    more_tasks: int | None = None
    doubtful_trials: int = 0


def rank_run(chosen: Eligible, growths: int) -> Ranking:
    """A winner must win in every scenario, in a run that is finished."""
    if not chosen.rows:
        return Ranking(Ground.NO_TASKS)
    ranking = rank(as_scored(chosen).most, growths)
    if chosen.unmeasured:  # nobody can be said to have beaten it
        return Ranking(Ground.RIVAL_UNMEASURED, pairs=ranking.pairs)
    if (top := ranking.winner) is None:
        return ranking

    def survives(scenario: Scenario) -> bool:
        return rank(scenario.against(top), growths).winner == top

    ranking = replace(ranking, doubtful_trials=doubtful_trials(chosen, top))
    if not survives(as_scored(chosen, suspected=False)):
        ground = Ground.SUSPECTED
    elif not (survives(in_doubt(chosen)) and survives(in_doubt(chosen, suspected=False))):
        ground = Ground.IN_DOUBT
    elif chosen.waiting:
        ground = Ground.UNFINISHED
    else:
        return ranking
    return replace(ranking, ground=ground, winner=None)


def rank(passed: Passed, growths: int = 0) -> Ranking:
    """A winner needs a disjoint interval and a significant paired test, against every rival."""
    if len(passed) < 2:
        return Ranking(Ground.NO_RIVAL)
    pairs = _pairs(passed, growths)
    top = max(passed, key=lambda name: sum(passed[name]))
    contests = [pair for pair in pairs if top in (pair.a, pair.b)]
    closest = min(contests, key=lambda pair: (abs(pair.only_a - pair.only_b), -pair.p_adjusted))
    weakest = max(contests, key=lambda pair: pair.p_adjusted)
    if closest.only_a == closest.only_b:
        return Ranking(Ground.TIED, None, pairs, closest)
    if not closest.intervals_overlap and weakest.p_adjusted <= ALPHA:
        return Ranking(Ground.SEPARATED, top, pairs, weakest)
    more_tasks = _more_tasks(passed, pairs, top, growths + 1)
    if closest.intervals_overlap:
        return Ranking(Ground.INTERVALS_OVERLAP, None, pairs, closest, more_tasks)
    return Ranking(Ground.NOT_SIGNIFICANT, None, pairs, weakest, more_tasks)


def _pairs(passed: Passed, growths: int) -> list[Pair]:
    names = list(combinations(passed, 2))
    splits = [(only(passed[a], passed[b]), only(passed[b], passed[a])) for a, b in names]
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
            names, splits, p_values, _adjusted(p_values, growths), strict=True
        )
    ]


def _adjusted(p_values: Sequence[float], growths: int) -> list[float]:
    return [min(1.0, p * growth_factor(growths)) for p in holm(p_values)]


def _more_tasks(passed: Passed, pairs: Sequence[Pair], top: str, growths: int) -> int:
    """How far the suite must grow, with every share as it is now, for `top` to meet both conditions."""
    tasks = len(passed[top])
    shares = {name: sum(results) / tasks for name, results in passed.items()}
    second = max(share for name, share in shares.items() if name != top)

    def settled(more: int) -> bool:
        size = tasks + more
        if not score_interval(shares[top], size).lies_above(score_interval(second, size)):
            return False
        p_values = [mcnemar(pair.only_a * size / tasks, pair.only_b * size / tasks) for pair in pairs]
        adjusted = zip(_adjusted(p_values, growths), pairs, strict=True)
        return all(p <= ALPHA for p, pair in adjusted if top in (pair.a, pair.b))

    more = bisect_left(range(_MOST_TASKS), True, lo=1, key=settled)
    unit = int(10 ** max(0, len(str(more)) - 2))  # two digits are all that the estimate deserves
    return -(-more // unit) * unit
