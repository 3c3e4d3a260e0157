"""The verdict in one sentence, and the caveats that must be read with it."""

from collections import Counter
from collections.abc import Iterator

from assay.analysis.eligibility import Eligible
from assay.analysis.phrases import counted, listed, p_value
from assay.analysis.pooling import Pool
from assay.analysis.ranking import Ranking
from assay.records.benchmark import Benchmark
from assay.records.comparison import Conclusion, Exclusion, Ground
from assay.records.run import GROUND_TRUTH, NULL
from assay.stats.proportions import ALPHA

_WORRYING_SHARE_LOST = 0.1
_LONGEST_CAUSE = 200


def conclude(ranking: Ranking, pool: Pool, chosen: Eligible) -> Conclusion:
    opening = f"{ranking.winner} wins" if ranking.winner else "No winner"
    if chosen.rows and chosen.waiting:
        opening += " so far"
    sentence = f"{opening}: {_because(ranking, pool, chosen)}"
    if ranking.more_tasks:
        sentence += f"; at these rates, about {counted(ranking.more_tasks, 'more task')} would settle it"
    return Conclusion(ground=ranking.ground, sentence=f"{sentence}.", more_tasks=ranking.more_tasks)


def unmeasured(pool: Pool, chosen: Eligible, role: str) -> list[str]:
    return [name for name, tool in pool.tools.items() if tool.role == role and name not in chosen.tools]


def _because(ranking: Ranking, pool: Pool, chosen: Eligible) -> str:
    tasks, score, pair = counted(len(chosen.rows), "task"), f"pass^{pool.n}", ranking.deciding
    if ranking.ground is Ground.NO_TASKS:
        return "no task has a complete and sound result for every tool"
    if ranking.ground is Ground.RIVAL_UNMEASURED:
        return f"{listed(unmeasured(pool, chosen, 'candidate'))} completed no task and cannot be compared"
    if pair is None:
        measured = listed(chosen.contenders) or "the controls"
        return f"only {measured} could be measured, and a comparison needs two tools"
    both, p = f"{pair.a} and {pair.b}", p_value(pair.p_adjusted)
    test = f"adjusted p {p}" if p.startswith("<") else f"adjusted p = {p}"
    if ranking.ground is Ground.TIED:
        return (
            f"on {tasks}, {both} have the same {score}, so their intervals overlap ({test}); "
            "at these rates no number of tasks would separate them"
        )
    if ranking.ground is Ground.SEPARATED:
        rivals = [name for name in chosen.contenders if name != ranking.winner]
        theirs, bound = ("those", "largest ") if len(rivals) > 1 else ("that", "")
        return (
            f"on {tasks}, its {score} interval lies wholly above {theirs} of {listed(rivals)}, "
            f"and the paired test agrees ({bound}{test})"
        )
    intervals = "overlap" if pair.intervals_overlap else "are apart"
    if pair.p_adjusted <= ALPHA:
        paired = "although the paired test finds a difference"
    else:
        paired = f"{'and' if pair.intervals_overlap else 'but'} the paired test is inconclusive"
    return f"on {tasks}, the {score} intervals of {both} {intervals}, {paired} ({test})"


def caveats(pool: Pool, chosen: Eligible) -> Iterator[str]:
    if pool.benchmark:
        yield from _of_a_benchmark(pool, pool.benchmark)
    if scripted := [name for name, tool in pool.tools.items() if tool.demonstration]:
        yield f"Demonstration only: the scores of {listed(scripted)} are scripted, and describe no real tool."
    if chosen.waiting:
        budgeted = any(run.manifest.budget_usd for run in pool.runs)
        budget = ", with a higher --budget if that ran out" if budgeted else ""
        yield (
            f"The run is unfinished: trials are still to run on {chosen.waiting:,} of "
            f"{counted(len(pool.rows), 'task')}. Repeat the run's command to resume it{budget}."
        )
    yield from _absent_tools(pool, chosen)
    lost = chosen.excluded(Exclusion.MISSING_TRIALS)
    if lost and lost >= _WORRYING_SHARE_LOST * len(pool.rows):
        yield (
            f"Faults that were not the tools' cost {lost:,} of {counted(len(pool.rows), 'task')}. "
            "If they struck the longer tasks, the rest flatter every tool."
        )
    if len({run.manifest.n for run in pool.runs}) > 1:
        yield f"The runs differ in n, so only the first {counted(pool.n, 'trial')} of each task can count."
    if len({run.manifest.sandbox.kind for run in pool.runs}) > 1:
        yield "The runs used different sandboxes, which can affect times."
    if len({run.manifest.price_table for run in pool.runs} - {None}) > 1:
        yield "The runs used different price tables, which can affect costs."


def _of_a_benchmark(pool: Pool, benchmark: Benchmark) -> Iterator[str]:
    if benchmark.public:
        yield (
            "These problems and their solutions are public, so contamination is likely: a model may have "
            "been trained on them. The score says little about your own code."
        )
    manifest, usual = pool.runs[0].manifest, benchmark.protocol
    if (manifest.tests, manifest.attempts) != (usual.tests, usual.attempts):
        yield (
            f"The benchmark's protocol is {usual.tests} tests and {counted(usual.attempts, 'attempt')}. "
            "This run departs from it, so do not set the score beside published ones."
        )
    if any(run.manifest.samples for run in pool.runs):
        yield (
            f"Tasks have uneven numbers of samples. The section {benchmark.name} counts them all, and the "
            f"others count the first {pool.n} of each task."
        )


def _absent_tools(pool: Pool, chosen: Eligible) -> Iterator[str]:
    if not any(tool.role == "baseline" for tool in pool.tools.values()):
        yield "There is no baseline, so nothing shows whether a tool beats one plain call to a model."
    if not any(row.cells[name].recorded for row in pool.rows for name in row.cells):
        return  # nothing has run yet, which is said already
    for name in unmeasured(pool, chosen, "baseline"):
        yield f"The baseline, {name}, {_hindrance(pool, name)}, so there is no baseline score."
    for name in unmeasured(pool, chosen, "candidate"):
        yield f"{name} {_hindrance(pool, name)}, so it has no score. That is not a score of zero."
    if pool.controlled and (absent := [name for name in (GROUND_TRUTH, NULL) if name not in chosen.tools]):
        yield f"No control result for {listed(absent)}, so this run does not show that its scoring is sound."


def _hindrance(pool: Pool, name: str) -> str:
    trials = (trial for row in pool.rows if name in row.cells for trial in row.cells[name].recorded)
    faults = Counter(trial.detail for trial in trials if trial.solved is None)
    if not faults:
        return "has completed no task yet"
    commonest, _ = faults.most_common(1)[0]
    return f"could not run ({commonest[:_LONGEST_CAUSE]})" if commonest else "could not run"
