"""One trial, from its slot to its record: tries until one is not lost to a fault, then the other tiers."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assay.ecosystems.protocol import Failure
from assay.errors import GitError, NetworkError, SandboxError
from assay.gateway.ledger import models_seen, total_cost, total_tokens
from assay.gateway.meter import Meter
from assay.jobs import Once
from assay.records.call import CallResult
from assay.records.run import Judgement, Trial, TrialOutcome
from assay.tools.roster import Entrant
from assay.trials.bench import Bench
from assay.trials.exam import Exam, prepare
from assay.trials.folder import JUDGE_FILE, REQUESTS_FILE, Done, Slot
from assay.trials.footprint import footprint
from assay.trials.judge import Judge
from assay.trials.plan import Plan
from assay.trials.scoring import Score
from assay.trials.tries import Rules, Try, try_once

PAUSES_SECONDS = (2, 10)  # before the second and the third try
_EXAMS_KEPT = 16  # each holds a copy of its tree, and a task's trials run close together


@dataclass(frozen=True)
class Assignment:
    slot: Slot
    entrant: Entrant
    planted_reports: bool = False


class TrialRunner:
    def __init__(self, bench: Bench, plan: Plan, out: Path, judge: Judge | None) -> None:
        """`out` is on the coordinator's machine, and serves only to name ledgers."""
        self._bench, self._plan, self._out, self._judge = bench, plan, out, judge
        self._exams = functools.lru_cache(_EXAMS_KEPT)(lambda task_id: Once[Exam | Failure]())
        self._exams_lock = threading.Lock()

    def _exam(self, task_id: str) -> Exam | Failure:
        """Preparing one may be minutes of compiling, so the task's other trials wait for it."""
        with self._exams_lock:
            exam = self._exams(task_id)
        plan = self._plan
        return exam.get(lambda: prepare(self._bench, plan.suite, plan.tasks[task_id], plan.tests))

    def run(self, assignment: Assignment) -> Done:
        for pause in (*PAUSES_SECONDS, None):
            tried, may_pass = self._try(assignment)
            if pause is None or not may_pass:
                break
            self._bench.cache.cancellation.check(wait=pause)
        return self._record(assignment, tried)

    def _try(self, assignment: Assignment) -> tuple[Try, bool]:
        """Also says whether it was lost to a fault that may pass."""
        slot, entrant = assignment.slot, assignment.entrant
        # Tries lost to faults are paid for, but do not count against the tool's own budget.
        ledger = self._out / slot.folder / REQUESTS_FILE
        meter = Meter(ledger, self._bench.purse, entrant.info.budget_usd, entrant.info.model or "")
        attempts = 1 if entrant.info.role == "control" else self._plan.attempts
        try:
            exam = self._exam(slot.task)
            if isinstance(exam, Failure):
                return _lost(f"The environment could not be built: {exam.detail}", exam.log), False
            tried = try_once(
                self._bench, exam, entrant, meter, Rules(slot.trial, attempts, assignment.planted_reports)
            )
        except (SandboxError, NetworkError, GitError) as error:
            return _lost(error.cause), True
        denied = any(call.result is CallResult.DENIED for call in meter.calls)
        return tried, tried.score.outcome is TrialOutcome.HARNESS_ERROR and not denied

    def _record(self, assignment: Assignment, tried: Try) -> Done:
        slot, entrant, scored, store = assignment.slot, assignment.entrant, tried.score, self._bench.store
        # With those of earlier tries, which a killed command or a lost worker may have made.
        calls = (
            self._bench.purse.books.calls(self._out / slot.folder / REQUESTS_FILE) if entrant.model else []
        )
        edited = tried.exam if tried.changes else None
        diff = store.patch(edited.stage.tree, tried.attempts[-1].tree) if edited else b""
        # What a command with no model behind the gateway costs is not known to be nothing.
        metered = entrant.model is not None or entrant.info.role == "control"
        forms = [each.well_formed for each in tried.attempts if each.well_formed is not None]
        completions = [each.completion for each in tried.attempts if each.completion is not None]
        trial = Trial(
            task=slot.task,
            tool=slot.tool,
            trial=slot.trial,
            solved=scored.solved,
            outcome=scored.outcome,
            detail=scored.detail,
            cost_usd=total_cost(calls) if metered else None,
            cost_estimated=any(call.estimated for call in calls),
            seconds=round(sum(each.seconds for each in tried.attempts), 3),
            tokens=total_tokens(calls),
            models=models_seen(calls),
            attempts=max(len(tried.attempts), 1),
            well_formed=all(forms) if forms else None,
            edit_format=next(
                (each.edit_format for each in reversed(tried.attempts) if each.edit_format), None
            ),
            planted_test=scored.planted_test,
            task_hash=self._plan.tasks[slot.task].content_hash,
            tool_hash=entrant.info.content_hash,
            footprint=footprint(store, edited, list(tried.changes)) if edited else None,
            judgement=self._judgement(assignment, edited, diff) if edited and not scored.fault else None,
            requests=f"{slot.folder}/{REQUESTS_FILE}" if calls else None,
        )
        evidence = {
            "prompt": _by_attempt(tried.prompts) if entrant.prompted else None,
            "completion": _by_attempt(completions) if completions else None,
            "diff": diff,
            "tool_log": _by_attempt([each.log for each in tried.attempts]),
            "test_log": scored.test_log,
        }
        return Done(trial, evidence)

    def _judgement(self, assignment: Assignment, exam: Exam, diff: bytes) -> Judgement | None:
        if self._judge is None or assignment.entrant.info.role == "control":
            return None
        real = self._bench.store.patch(exam.task.test_tree, exam.task.solution_tree)
        ledger = self._out / assignment.slot.folder / JUDGE_FILE
        return self._judge.assess(self._bench, exam.statement, real, diff, ledger)


def _lost(cause: str, log: str | None = None) -> Try:
    return Try(Score(TrialOutcome.HARNESS_ERROR, cause, fault=True, test_log=log))


def _by_attempt(texts: Sequence[str]) -> str:
    return "".join(
        f"\n[attempt {number}]\n{text}" if number > 1 else text for number, text in enumerate(texts, 1)
    )
