"""From slots to records: each attempt is stored, then scored, and what is in doubt is scored again alone."""

from collections import deque
from collections.abc import Sequence

from assay.gateway.ledger import Books
from assay.progress import Progress
from assay.records.attempt import Attempted
from assay.records.run import GROUND_TRUTH, SCORING_RULES, Trial
from assay.trials.corrections import Need, need_of, reopened
from assay.trials.folder import RunFolder, Slot
from assay.trials.kit import TrialKit
from assay.trials.plan import Plan
from assay.trials.scorer import ScoreOrder, ScoreResult
from assay.trials.trying import AttemptOrder, AttemptResult, Earlier
from assay.workers import JobExecutor

FLAKY_TARGETS = "flaky_targets"

Order = AttemptOrder | ScoreOrder


class Schedule:
    """It alone writes the run's records."""

    def __init__(
        self, plan: Plan, folder: RunFolder, books: Books, team: JobExecutor[TrialKit], progress: Progress
    ) -> None:
        self._plan, self._folder, self._books, self._team, self._progress = (
            plan,
            folder,
            books,
            team,
            progress,
        )
        self._together: deque[Order] = deque()
        self._alone: deque[Order] = deque()
        self.pause = ""  # why no more attempts are started
        self.unaffordable = 0

    def need(self, slot: Slot) -> Need:
        return need_of(self._folder, self._plan, slot)

    def complete(self, description: str, slots: Sequence[Slot]) -> None:
        wanted = [slot for slot in slots if self.need(slot) is not Need.NOTHING]
        while wanted:
            self._progress.stage(description, len(wanted))
            self._together.extend(filter(None, map(self._order, wanted)))
            while self._together or self._alone:
                self._drain(self._together, alone=False)
                self._drain(self._alone, alone=True)
            # A test that was found to be flaky is ungraded for the trials before it too.
            description = "Scoring again without flaky tests"
            wanted = [slot for slot in slots if self.need(slot) is Need.NEW_VERDICT]

    def _order(self, slot: Slot) -> Order | None:
        need = self.need(slot)
        if need is Need.ATTEMPT:
            return None if self.pause else AttemptOrder(slot)
        if need is Need.NEW_VERDICT:
            self._folder.keep_earlier(slot)
            self._folder.store(reopened(self._folder, slot), {})
        return self._score_order(self._folder.attempted(slot))

    def _score_order(self, attempted: Attempted) -> ScoreOrder:
        folder, trial = self._folder, attempted.trial
        control = folder.trials.get(Slot(trial.task, GROUND_TRUTH, 1)) if trial.tool != GROUND_TRUTH else None
        reassembles = trial.rules < SCORING_RULES and trial.completion and trial.attempts == 1
        return ScoreOrder(
            attempted,
            folder.read(trial.diff),
            folder.read(trial.completion).decode(errors="replace") if reassembles else None,
            not (control and control.solved and control.planted_test is None),
            folder.manifest.controls_first and control is not None and control.planted_test == "failed",
            folder.manifest.flaky.get(trial.task, ()),
            repeats=control is None or control.solved is not False,
            alone=self._team.serial,
        )

    def _drain(self, queue: deque[Order], alone: bool) -> None:
        for order, result in self._team.map(TrialKit.work, queue, alone):
            if isinstance(result, AttemptResult):
                self._attempted(result)
            elif isinstance(result, ScoreResult) and isinstance(order, ScoreOrder):
                self._scored(order, result)
            else:
                self.unaffordable += 1
            self._progress.spent(self._books.spent())

    def _attempted(self, result: AttemptResult) -> None:
        trial = result.attempted.trial
        if result.fault is None:
            self._together.appendleft(
                self._score_order(self._folder.store(result.attempted, result.evidence))
            )
            return
        if (
            trial.attempts > 1
        ):  # the evidence is that of the stored attempt, from which the next try will go on
            self._record(self._folder.with_evidence(trial))
        else:
            self._record(self._folder.save_evidence(trial, result.evidence))
        if result.fault.pauses_the_run and not self.pause:
            self.pause = f"{trial.tool} on {trial.task}: {trial.detail}"
            self._cancel_attempts()

    def _scored(self, order: ScoreOrder, result: ScoreResult) -> None:
        if result.suspects is not None:
            self._alone.append(order._replace(alone=True, suspects=result.suspects))
            return
        self._ungrade(order.slot.task, result.trial.ungraded)
        if not result.feedback:
            self._record(self._folder.save_evidence(result.trial, result.evidence))
        elif not self.pause and order.slot.task not in self._folder.manifest.left_out:
            self._together.appendleft(
                AttemptOrder(order.slot, Earlier(order.attempted, order.diff, result.feedback))
            )

    def _ungrade(self, task: str, tests: tuple[str, ...]) -> None:
        known = self._folder.manifest.flaky.get(task, ())
        if not (new := sorted(set(tests) - set(known))):
            return
        self._progress.note(f"{task}: ungraded for every tool, as the real fix also varies: {', '.join(new)}")
        self._folder.amend(flaky=self._folder.manifest.flaky | {task: tuple(sorted((*known, *new)))})
        targets = set(self._plan.tasks[task].fail_to_pass)
        if targets and targets <= {*known, *new}:
            self._folder.leave_out(task, FLAKY_TARGETS)
            self._cancel_attempts(task)

    def _cancel_attempts(self, task: str | None = None) -> None:
        kept = [
            order
            for order in self._together
            if isinstance(order, ScoreOrder) or task not in (None, order.slot.task)
        ]
        self._together.clear()
        self._together.extend(kept)

    def _record(self, trial: Trial) -> None:
        self._folder.add(trial)
        self._progress.spent(self._books.spent())
        line = f"{trial.task} {trial.tool} {trial.trial}: {trial.outcome}"
        self._progress.advance(trial.outcome.replace("_", " "), line)
