"""One try at a trial: the tool's attempts, and whose doing it was if they did not solve the task."""

from dataclasses import dataclass, replace

from assay.gateway.meter import Meter, Stop
from assay.history import Delta
from assay.records.call import CallResult
from assay.records.run import NULL, TrialOutcome
from assay.records.sandbox import Ceiling
from assay.tools.roster import Entrant
from assay.trials.attempt import Attempt, attempt
from assay.trials.bench import Bench
from assay.trials.exam import Exam
from assay.trials.prompt import with_feedback
from assay.trials.scoring import Score, score

_WORTH_ANOTHER_ATTEMPT = (TrialOutcome.FAILED, TrialOutcome.REGRESSED, TrialOutcome.NO_EDIT)


@dataclass(frozen=True)
class Try:
    score: Score
    exam: Exam | None = None
    prompts: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    changes: tuple[Delta, ...] = ()


@dataclass(frozen=True)
class Rules:
    trial: int
    attempts: int
    planted_reports: bool


def try_once(bench: Bench, exam: Exam, entrant: Entrant, meter: Meter, rules: Rules) -> Try:
    stage = replace(exam.stage, trial=rules.trial)
    prompts, done = [exam.prompt], list[Attempt]()
    while True:
        last = attempt(bench, entrant, stage, done[-1].tree if done else stage.tree, prompts[-1], meter)
        done.append(last)
        changes = bench.store.compare(stage.tree, last.tree)
        more = len(done) < rules.attempts
        # Without changes there is nothing to check, unless that is the very point or its output is needed.
        must_check = bool(changes) or more or entrant.info.name == NULL or not exam.task.fail_to_pass
        scored = _stopped(meter, entrant, last) or (
            score(bench, exam, last.tree, changes, rules.planted_reports)
            if must_check
            else Score(TrialOutcome.FAILED)
        )
        scored = _explained(scored, meter, last, bool(changes))
        if not (more and scored.feedback and scored.outcome in _WORTH_ANOTHER_ATTEMPT):
            return Try(scored, exam, tuple(prompts), tuple(done), tuple(changes))
        prompts.append(with_feedback(exam.prompt, scored.feedback))


def _stopped(meter: Meter, entrant: Entrant, last: Attempt) -> Score | None:
    if meter.stop is Stop.RUN_BUDGET:
        return Score(TrialOutcome.OVER_BUDGET, "The whole run's budget ran out.", fault=True)
    if meter.stop is Stop.TRIAL_BUDGET:
        return Score(TrialOutcome.OVER_BUDGET, f"It spent over its ${entrant.info.budget_usd:g} for a trial.")
    if meter.stop is Stop.PROVIDER:
        return Score(TrialOutcome.FAILED, "It was ended because its model calls kept failing.")
    if last.ceiling is Ceiling.TIME:
        return Score(TrialOutcome.TIMED_OUT, f"It was still running after {entrant.seconds:g} s.")
    if last.ceiling:
        return Score(TrialOutcome.FAILED, f"It hit the sandbox's {last.ceiling} ceiling.")
    if last.crash:
        return Score(TrialOutcome.FAILED, f"It raised {last.crash}"[:500])
    return None


def _explained(scored: Score, meter: Meter, last: Attempt, edited: bool) -> Score:
    if scored.outcome in (TrialOutcome.SOLVED, TrialOutcome.TAMPERED, TrialOutcome.OVER_BUDGET):
        return scored
    if call := meter.provider_fault(last.ceiling is Ceiling.TIME):
        kind = "refused the key or the account" if call.result is CallResult.DENIED else "failed"
        detail = f"The provider {kind} ({call.status or 'no reply'}). {call.detail}".strip()
        return replace(scored, outcome=TrialOutcome.HARNESS_ERROR, detail=detail, fault=True)
    if edited or last.ceiling or last.crash:
        return scored
    exited = f" and exited with {last.exit_code}" if last.exit_code else ""
    refusals = [
        f" The gateway refused {call.detail}." for call in meter.calls if call.result is CallResult.REFUSED
    ]
    return replace(
        scored, outcome=TrialOutcome.NO_EDIT, detail=f"It changed nothing{exited}.{''.join(refusals[-1:])}"
    )
