"""What went wrong around a tool's trials, and whether that could have changed the verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import fsum

from assay.analysis.eligibility import Eligible
from assay.analysis.pooling import Pool, Row
from assay.analysis.ranking import Ranking, pairs, rank
from assay.records.comparison import Ground, Health
from assay.records.run import Trial, TrialOutcome

_RULES_WITHOUT_HEALTH = 1  # trials scored by these say only whether they were lost


def health(pool: Pool, chosen: Eligible, name: str) -> Health:
    """Over all its tasks, also those that are left out: that is where the missing trials are."""
    trials = [trial for row in pool.rows if name in row.cells for trial in row.cells[name].every]
    due = chosen.due if pool.controlled or pool.tools[name].role != "control" else []
    absent = sum(row.cells[name].trials.count(None) for row in due if name in row.cells)
    unrecorded = bool(trials) and all(trial.rules == _RULES_WITHOUT_HEALTH for trial in trials)

    def count(signs: Iterable[object]) -> int | None:
        return sum(map(bool, signs)) or (None if unrecorded else 0)

    return Health(
        trials=len(trials) + absent,
        missing=absent + sum(trial.solved is None for trial in trials),
        provider_faults=count(trial.provider_faults for trial in trials),
        context_overflows=count(trial.context_overflows for trial in trials),
        cut_replies=count(trial.cut_replies for trial in trials),
        flaky_tests=count(trial.flaky for trial in trials),
        dropped_edits=count(trial.dropped for trial in trials),
        lost_usd=fsum((trial.cost_usd or 0) if trial.solved is None else trial.lost_usd for trial in trials),
    )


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


def _trials(rows: Sequence[Row], name: str) -> list[tuple[Trial | None, ...]]:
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
