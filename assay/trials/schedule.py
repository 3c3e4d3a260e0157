"""From slots to records: each attempt is stored, then scored, and what is in doubt is scored again alone."""

from collections import deque
from collections.abc import Sequence
from itertools import takewhile

from assay.gateway.ledger import RunLedger
from assay.progress import Progress
from assay.records.run import GROUND_TRUTH, SCORING_RULES, StoredAttempt, Trial
from assay.trials.attempt import unattempted
from assay.trials.plan import Plan
from assay.trials.resuming import Outstanding, outstanding, reopened
from assay.trials.store import RunFolder, Slot
from assay.trials.trial import NextStep, TrialState, advance_trial
from assay.trials.worker import TrialWorker
from assay.workers import JobExecutor

FLAKY_TARGETS = "flaky_targets"


class Schedule:
    """It alone writes the run's records."""

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        ledger: RunLedger,
        executor: JobExecutor[TrialWorker],
        progress: Progress,
    ) -> None:
        self._plan, self._folder, self._ledger = plan, folder, ledger
        self._executor, self._progress = executor, progress
        self._together: deque[TrialState] = deque()
        self._alone: deque[TrialState] = deque()
        self._held: set[Slot] = set()  # in a frugal run, attempts that wait for the trial before to pass
        self.pause = ""  # why no more attempts are started
        self.unaffordable = 0

    def outstanding(self, slot: Slot) -> Outstanding:
        return outstanding(self._folder, self._plan, slot)

    def is_due(self, slot: Slot) -> bool:
        """Whether its tool would be called now."""
        return self.outstanding(slot) is Outstanding.ATTEMPT and all(self._earlier_results(slot))

    def _earlier_results(self, slot: Slot) -> list[bool | None]:
        """Those that a frugal run waits for. None where there is no verdict yet."""
        numbers = range(1, slot.trial) if self._plan.frugal else ()
        trials = (self._folder.trials.get(slot._replace(trial=number)) for number in numbers)
        return [trial.solved if trial else None for trial in trials]

    def complete(self, description: str, slots: Sequence[Slot]) -> None:
        wanted = [slot for slot in slots if self.outstanding(slot) is not Outstanding.NOTHING]
        attempts = [slot for slot in wanted if self.outstanding(slot) is Outstanding.ATTEMPT]
        self._held = {slot for slot in attempts if not self.is_due(slot)}
        hopeful = sum(False not in self._earlier_results(slot) for slot in self._held)
        wanted = [slot for slot in wanted if slot not in self._held]
        while wanted:
            self._progress.stage(description, len(wanted) + hopeful)
            self._together.extend(filter(None, map(self._first_state, wanted)))
            while self._together or self._alone:
                self._drain(self._together, alone=False)
                self._drain(self._alone, alone=True)
            # A test that was found to be flaky is ungraded for the trials before it too.
            description, hopeful = "Scoring again without flaky tests", 0
            wanted = [slot for slot in slots if self.outstanding(slot) is Outstanding.NEW_VERDICT]

    def _first_state(self, slot: Slot) -> TrialState | None:
        needed = self.outstanding(slot)
        if needed is Outstanding.ATTEMPT:
            return None if self.pause else TrialState(NextStep.ATTEMPT, unattempted(slot))
        if needed is Outstanding.NEW_VERDICT:
            self._folder.keep_earlier(slot)
            self._folder.save_attempt(reopened(self._folder, slot), {})
        return self._to_score(self._folder.load_attempt(slot))

    def _to_score(self, attempt: StoredAttempt) -> TrialState:
        folder, trial = self._folder, attempt.trial
        reassembles = trial.rules < SCORING_RULES and trial.completion and trial.attempts == 1
        return TrialState(
            NextStep.SCORE_ALONE if self._executor.serial else NextStep.SCORE,
            trial,
            diff=folder.read(trial.diff),
            tree=attempt.tree,
            old_completion=folder.read(trial.completion).decode(errors="replace") if reassembles else None,
            final=attempt.final,
            real_fix=None
            if trial.tool == GROUND_TRUTH
            else folder.trials.get(Slot(trial.task, GROUND_TRUTH, 1)),
            ungraded=folder.manifest.flaky.get(trial.task, ()),
        )

    def _drain(self, queue: deque[TrialState], alone: bool) -> None:
        for _, state in self._executor.map(advance_trial, queue, alone):
            self._ungrade(state.record.task, state.ungraded)
            self._route(state)
            self._progress.spent(self._ledger.spent())

    def _route(self, state: TrialState) -> None:
        folder, trial = self._folder, state.record
        match state.step:
            case NextStep.ATTEMPT:
                if not self.pause and trial.task not in folder.manifest.left_out:
                    self._together.appendleft(state)
            case NextStep.SCORE:
                stored = folder.save_attempt(StoredAttempt(trial=trial, tree=state.tree), state.evidence)
                self._together.appendleft(self._to_score(stored))
            case NextStep.SCORE_ALONE:
                self._alone.append(state)
            case NextStep.RECORD if state.fault and trial.attempts > 1:
                # The evidence stays that of the stored attempt, from which the next try will go on.
                self._record(folder.with_evidence(trial))
            case NextStep.RECORD:
                self._record(folder.save_evidence(trial, state.evidence))
            case NextStep.SKIP:
                self.unaffordable += 1
        if state.fault and state.fault.pauses_the_run and not self.pause:
            self.pause = f"{trial.tool} on {trial.task}: {trial.detail}"
            self._cancel_attempts()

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
            state
            for state in self._together
            if state.step is not NextStep.ATTEMPT or task not in (None, state.record.task)
        ]
        self._together.clear()
        self._together.extend(kept)

    def _record(self, trial: Trial) -> None:
        self._folder.add(trial)
        self._progress.spent(self._ledger.spent())
        line = f"{trial.task} {trial.tool} {trial.trial}: {trial.outcome}"
        self._progress.advance(trial.outcome.replace("_", " "), line)
        self._release_next(trial)

    def _release_next(self, trial: Trial) -> None:
        numbers = range(trial.trial + 1, self._plan.n + 1) if self._held else ()
        held = [slot for number in numbers if (slot := Slot(trial.task, trial.tool, number)) in self._held]
        if not trial.solved:
            for slot in held:
                self._progress.advance("skipped", f"{slot.task} {slot.tool} {slot.trial}: skipped")
        elif held and self.is_due(held[0]) and trial.task not in self._folder.manifest.left_out:
            self._held.remove(held[0])
            if state := self._first_state(held[0]):
                # After the other tools' turns at this task, and before the next task.
                ahead = takewhile(lambda each: each.record.task == trial.task, self._together)
                self._together.insert(len(list(ahead)), state)
