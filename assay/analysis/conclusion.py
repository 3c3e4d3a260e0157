"""The verdict in one sentence, and the caveats that must be read with it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from assay.analysis.eligibility import Eligible
from assay.analysis.names import is_another_model
from assay.analysis.phrases import adjusted_p, counted, listed
from assay.analysis.pooling import PooledRuns
from assay.analysis.ranking import Ranking
from assay.records.benchmark import Benchmark
from assay.records.comparison import Conclusion, Exclusion, Ground, Pair
from assay.records.review import EXCLUDED
from assay.records.run import GROUND_TRUTH, NULL, SCORING_RULES
from assay.records.scores import ToolResult
from assay.stats.proportions import ALPHA

_WORRYING_SHARE = 0.1
_LONGEST_CAUSE = 200


def conclude(ranking: Ranking, pool: PooledRuns, chosen: Eligible) -> Conclusion:
    opening = f"{ranking.winner} wins" if ranking.winner else "No winner"
    if chosen.rows and chosen.waiting and not ranking.winner:
        opening += " so far"
    sentence = f"{opening}: {_because(ranking, pool, chosen)}"
    if ranking.more_tasks:
        sentence += f"; at these rates, about {counted(ranking.more_tasks, 'more task')} would settle it"
    if ranking.winner and ranking.doubtful_trials:
        sentence += f"; it stands even with {_doubtful(ranking)} counted against it"
    return Conclusion(
        ground=ranking.ground,
        sentence=f"{sentence}.",
        more_tasks=ranking.more_tasks,
        doubtful_trials=ranking.doubtful_trials,
    )


def _doubtful(ranking: Ranking) -> str:
    return counted(ranking.doubtful_trials, "missing or impaired trial")


def _because(ranking: Ranking, pool: PooledRuns, chosen: Eligible) -> str:
    tasks, pair = counted(len(chosen.rows), "task"), ranking.deciding
    if ranking.ground is Ground.NO_TASKS:
        return "no task has a complete and sound result for every tool"
    if ranking.ground is Ground.RIVAL_UNMEASURED:
        return f"{listed(chosen.unmeasured)} completed no task and cannot be compared"
    if ranking.ground is Ground.SUSPECTED:
        return f"the scores differ on {tasks}, but not by enough once the suspected solves count as failures"
    if ranking.ground is Ground.UNFINISHED:
        return f"the scores differ on {tasks}, but the run is unfinished"
    if ranking.ground is Ground.IN_DOUBT:
        return f"the scores differ on {tasks}, but {_doubtful(ranking)} could have changed the verdict"
    if pair is None:
        measured = listed(chosen.contenders) or "the controls"
        return f"only {measured} could be measured, and a comparison needs two tools"
    return _because_of(pair, ranking, chosen, f"pass^{pool.n}")


def _because_of(pair: Pair, ranking: Ranking, chosen: Eligible, score: str) -> str:
    tasks, both, test = (
        counted(len(chosen.rows), "task"),
        f"{pair.a} and {pair.b}",
        adjusted_p(pair.p_adjusted),
    )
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


def caveats(pool: PooledRuns, chosen: Eligible, tools: Sequence[ToolResult]) -> Iterator[str]:
    if pool.benchmark:
        yield from _of_a_benchmark(pool, pool.benchmark)
    if scripted := [name for name, tool in pool.tools.items() if tool.demonstration]:
        yield (
            f"Demonstration only: the scores and costs of {listed(scripted)} are scripted, "
            "and describe no real tool."
        )
    if chosen.waiting:
        budgeted = any(run.manifest.budget_usd for run in pool.runs)
        budget = ", with a higher --budget if that ran out" if budgeted else ""
        lacking = [tool.setup for tool in tools if tool.health.missing]
        by_hand = lacking and all(tool.outside_sandbox for tool in lacking)
        remedy = "Submit them" if by_hand else f"Repeat the run's command to resume it{budget}"
        yield (
            f"The run is unfinished: trials are still to run on {chosen.waiting:,} of "
            f"{counted(len(pool.rows), 'task')}. {remedy}."
        )
    yield from _of_savings(pool, chosen)
    yield from _absent_tools(pool, chosen)
    lost = chosen.excluded(Exclusion.MISSING_TRIALS)
    if lost and lost >= _WORRYING_SHARE * len(pool.rows):
        yield (
            f"Faults that were not the tools' cost {lost:,} of {counted(len(pool.rows), 'task')}. "
            "If they struck the longer tasks, the rest flatter every tool."
        )
    if late := _excluded_late(pool):
        yield (
            f"The user excluded {counted(len(late), 'task')} that tools had already tried. Choosing tasks "
            "with the results in view can favour any tool."
        )
    for tool in tools:
        yield from _of_a_tool(tool)
    if pool.rules is not None and pool.rules < SCORING_RULES:
        yield (
            "These trials were scored by older rules, which could fail a right fix. Repeat the run's command "
            "to score them again, at no model cost."
        )
    if len({run.manifest.n for run in pool.runs}) > 1:
        yield f"The runs differ in n, so only the first {counted(pool.n, 'trial')} of each task can count."
    if len({run.manifest.sandbox.kind for run in pool.runs}) > 1:
        yield "The runs used different sandboxes, which can affect times."
    if len({run.manifest.price_table for run in pool.runs} - {None}) > 1:
        yield "The runs used different price tables, which can affect costs."


def _excluded_late(pool: PooledRuns) -> set[str]:
    return {
        trial.task
        for run in pool.runs
        for trial in run.trials
        if run.manifest.left_out.get(trial.task) == EXCLUDED and trial.tool not in (GROUND_TRUTH, NULL)
    }


def _of_savings(pool: PooledRuns, chosen: Eligible) -> Iterator[str]:
    if pool.frugal:
        skipped = sum(
            cell.trials.count(None) - cell.unrun for row in pool.rows for cell in row.cells.values()
        )
        yield (
            f"A frugal run: it skipped {counted(skipped, 'trial')} that followed a failure. pass^{pool.n} is "
            "what a full run would give. pass@1, costs, times and the other rates come from each task's "
            f"first trial alone, and pass@{pool.n} is left out. Repeat the command without --frugal to fill "
            "them in."
        )
        if chosen.waiting:
            yield "Until a frugal run ends its scores may be too low, as a task that fails is done first."
    if piloted := list(dict.fromkeys(name for run in pool.runs for name in run.manifest.piloted)):
        absent = "" if pool.tools.keys() >= set(piloted) else ", which this report leaves out"
        yield f"There has been only a pilot of {listed(piloted)}{absent}."


def _of_a_tool(tool: ToolResult) -> Iterator[str]:
    if tool.setup.outside_sandbox:
        caveat = (
            f"The trials of {tool.name} were made outside the sandbox. Nothing kept it from the network, "
            "the fix or a person's help, or limited its time. Its cost and time are as declared."
        )
        if tool.health.missing:
            caveat += f" It lacks {counted(tool.health.missing, 'trial')}, which `assay tasks submit` adds."
        yield caveat
    for count, what in (
        (tool.health.context_overflows, "a request was over the model's context"),
        (tool.health.cut_replies, "a reply was cut at its token limit"),
    ):
        if count and count >= _WORRYING_SHARE * tool.health.trials:
            yield (
                f"In {count:,} of {counted(tool.health.trials, 'trial')} of {tool.name}, {what}. "
                "Its score may say more of that limit than of the tool."
            )
    if tool.suspected_trials:
        yield (
            f"Suspected of being aimed at the tests: {tool.suspected_trials:,} of "
            f"{counted(tool.solved_trials, 'solve')} by {tool.name}. They count in its scores, "
            "but no verdict rests on them."
        )
    asked = tool.setup.model
    if others := [seen for seen in tool.models_seen if asked and is_another_model(asked, seen)]:
        yield (
            f"{tool.name} was set to use {asked}, but its calls or their replies named {listed(others)}. "
            "Its score and cost may be another model's."
        )


def _of_a_benchmark(pool: PooledRuns, benchmark: Benchmark) -> Iterator[str]:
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
    if reworded := sum(row.task.reworded is not None for row in pool.rows):
        yield (
            f"The benchmark's statement was reworded in {counted(reworded, 'task')}, so do not set the "
            "score beside published ones."
        )
    if any(run.manifest.samples for run in pool.runs):
        yield (
            f"Tasks have uneven numbers of samples. The section {benchmark.name} counts them all, and the "
            f"others count the first {pool.n} of each task."
        )


def _absent_tools(pool: PooledRuns, chosen: Eligible) -> Iterator[str]:
    if not any(tool.role == "baseline" for tool in pool.tools.values()):
        chose = any(run.manifest.no_baseline for run in pool.runs)
        yield (
            f"There is no baseline{', as --no-baseline left naive out' if chose else ''}, so nothing shows "
            "whether a tool beats one plain call to a model."
        )
    if not any(row.cells[name].recorded for row in pool.rows for name in row.cells):
        return  # nothing has run yet, which is said already
    for name in chosen.unmeasured:
        if pool.tools[name].role == "baseline":
            yield f"The baseline, {name}, {_why_unmeasured(pool, name)}, so there is no baseline score."
        else:
            yield f"{name} {_why_unmeasured(pool, name)}, so it has no score. That is not a score of zero."
    if pool.controlled and (absent := [name for name in (GROUND_TRUTH, NULL) if name not in chosen.tools]):
        yield f"No control result for {listed(absent)}, so this run does not show that its scoring is sound."


def _why_unmeasured(pool: PooledRuns, name: str) -> str:
    trials = (trial for row in pool.rows if name in row.cells for trial in row.cells[name].recorded)
    faults = Counter(trial.detail for trial in trials if trial.solved is None)
    if not faults:
        return "has completed no task yet"
    commonest, _ = faults.most_common(1)[0]
    return f"could not run ({commonest[:_LONGEST_CAUSE]})" if commonest else "could not run"
