"""The paid half of a trial: tries at one attempt, until one is not lost to a fault."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from assay.ecosystems.base import Failure
from assay.errors import GitError, NetworkError, SandboxError
from assay.gateway.ledger import known_cost, models_seen, total_cost, total_tokens
from assay.gateway.meter import Meter
from assay.gateway.provider import Provider
from assay.records.attempt import Attempted
from assay.records.call import CallResult
from assay.records.run import SCORING_RULES, Trial, TrialOutcome
from assay.tools.controls import DO_NOTHING
from assay.tools.roster import ToolSpec, control_info
from assay.trials.attempt import Attempt, attempt
from assay.trials.bench import Bench
from assay.trials.endings import Ending, Fault, ending
from assay.trials.exam import Exam
from assay.trials.exams import Exams
from assay.trials.folder import REQUESTS_FILE, Evidence, Slot
from assay.trials.plan import Plan
from assay.trials.prompt import with_feedback

PAUSES_SECONDS = (2, 10)  # before the second and the third try


class Earlier(NamedTuple):
    """The failed attempt that the next one goes on from."""

    attempted: Attempted
    diff: bytes
    feedback: str


class AttemptOrder(NamedTuple):
    slot: Slot
    earlier: Earlier | None = None


class AttemptResult(NamedTuple):
    attempted: Attempted
    evidence: Evidence
    fault: Fault | None  # the trial is then missing


@dataclass(frozen=True)
class _Try:
    ending: Ending
    meter: Meter
    exam: Exam | None = None
    prompt: str = ""
    attempt: Attempt | None = None


@dataclass(frozen=True)
class Attempter:
    bench: Bench
    plan: Plan
    exams: Exams
    out: Path  # on the coordinator's machine; it serves only to name ledgers

    def run(self, order: AttemptOrder, entrant: ToolSpec, provider: Provider) -> AttemptResult:
        faults: list[Fault | None] = []
        for pause in (*PAUSES_SECONDS, None):
            tried = self._try(order, entrant, provider, repeated=Fault.SUSPECT in faults)
            faults.append(fault := tried.ending.fault)
            if pause is None or fault is None or not fault.may_pass:
                break
            self.bench.cache.cancellation.check(wait=pause)
        if tried.exam and set(faults) == {Fault.SANDBOX} and self._sandbox_holds(tried.exam, entrant):
            detail = "It brought down its sandbox on every try, where a tool that does nothing does not."
            tried = replace(tried, ending=Ending(TrialOutcome.FAILED, detail))
        return self._result(order, entrant, tried)

    def _try(self, order: AttemptOrder, entrant: ToolSpec, provider: Provider, repeated: bool) -> _Try:
        slot, earlier, budget = order.slot, order.earlier, entrant.info.budget_usd
        # Tries lost to faults are paid for, but do not count against the tool's own budget.
        left = None if budget is None else budget - _own_cost(earlier)
        meter = Meter(self._ledger(slot), self.bench.purse, left, entrant.info.model or "")
        exam = None
        try:
            found = self.exams.get(slot.task)
            if isinstance(found, Failure):
                cause = f"The environment could not be built: {found.detail}"
                return _Try(Ending.lost(Fault.ENVIRONMENT, cause, found.log), meter)
            exam, tree, prompt = found, found.stage.tree, found.prompt
            if earlier:
                tree = self.exams.tree(exam, earlier.diff, earlier.attempted.tree)
                prompt = with_feedback(prompt, earlier.feedback)
            stage = replace(exam.stage, trial=slot.trial)
            done = attempt(self.bench, entrant, stage, tree, prompt, meter, provider)
        except SandboxError as error:
            return _Try(Ending.lost(Fault.SANDBOX, error.cause), meter, exam)
        except (NetworkError, GitError) as error:
            return _Try(Ending.lost(Fault.MACHINE, error.cause), meter)
        edited = done.tree != exam.stage.tree
        ended = ending(self.bench, entrant, provider, meter, done, edited=edited, repeated=repeated)
        return _Try(ended, meter, exam, prompt, done)

    def _sandbox_holds(self, exam: Exam, entrant: ToolSpec) -> bool:
        if entrant.info.role == "control" or not entrant.prompted:
            return False  # that code is ours
        idle = ToolSpec(control_info(DO_NOTHING.name), DO_NOTHING)
        try:
            attempt(self.bench, idle, exam.stage, exam.stage.tree, "", Meter(Path(), self.bench.purse))
        except SandboxError:
            return False
        return True

    def _ledger(self, slot: Slot) -> Path:
        return self.out / slot.folder / REQUESTS_FILE

    def _result(self, order: AttemptOrder, entrant: ToolSpec, tried: _Try) -> AttemptResult:
        slot, ended, done = order.slot, tried.ending, tried.attempt
        # With those of earlier tries, which a killed command or a lost worker may have made.
        calls = self.bench.purse.books.calls(self._ledger(slot)) if entrant.model else []
        # What a command with no model behind the gateway costs is not known to be nothing.
        metered = entrant.model is not None or entrant.info.role == "control"
        own = [call for call in tried.meter.calls if not ended.fault]
        trial = Trial(
            task=slot.task,
            tool=slot.tool,
            trial=slot.trial,
            solved=None if ended.fault or ended.outcome is None else False,
            outcome=ended.outcome or TrialOutcome.HARNESS_ERROR,
            detail=ended.detail,
            cost_usd=total_cost(calls) if metered else None,
            lost_usd=max(round(known_cost(calls) - known_cost(own) - _own_cost(order.earlier), 10), 0),
            cost_estimated=any(call.estimated for call in calls),
            seconds=round(done.seconds, 3) if done else 0,
            tokens=total_tokens(calls),
            models=models_seen(calls),
            well_formed=done.well_formed if done else None,
            edit_format=done.edit_format if done else None,
            rules=SCORING_RULES,
            provider_faults=sum(call.result is CallResult.PROVIDER_FAULT for call in calls),
            context_overflows=tried.meter.overflows,
            cut_replies=tried.meter.cut_replies,
            dropped=done.dropped if done else (),
            task_hash=self.plan.tasks[slot.task].content_hash,
            tool_hash=entrant.info.content_hash,
            requests=f"{slot.folder}/{REQUESTS_FILE}" if calls else None,
        )
        if order.earlier:
            trial = _following(order.earlier.attempted.trial, trial)
        evidence: Evidence = {
            "prompt": tried.prompt if entrant.prompted else None,
            "completion": done.completion if done else None,
            "diff": self.exams.diff(tried.exam, done.tree) if tried.exam and done else b"",
            "tool_log": done.log if done else "",
            "test_log": ended.log,
        }
        return AttemptResult(Attempted(trial=trial, tree=done.tree if done else ""), evidence, ended.fault)


def _own_cost(earlier: Earlier | None) -> float:
    trial = earlier.attempted.trial if earlier else None
    return trial.cost_usd - trial.lost_usd if trial and trial.cost_usd else 0


def _following(earlier: Trial, latest: Trial) -> Trial:
    forms = [form for form in (earlier.well_formed, latest.well_formed) if form is not None]
    return latest.model_copy(
        update={
            "attempts": earlier.attempts + 1,
            "seconds": round(earlier.seconds + latest.seconds, 3),
            "well_formed": all(forms) if forms else None,
            "edit_format": latest.edit_format or earlier.edit_format,
            "context_overflows": earlier.context_overflows + latest.context_overflows,
            "cut_replies": earlier.cut_replies + latest.cut_replies,
            "dropped": tuple(dict.fromkeys((*earlier.dropped, *latest.dropped))),
        }
    )
