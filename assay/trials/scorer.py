"""The free half of a trial: from a stored diff to its record, with the other tiers."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from assay.ecosystems.base import Failure
from assay.errors import GitError, NetworkError, SandboxError
from assay.history import Delta, Entry, Snapshot
from assay.history.git import decode
from assay.history.store import FILE
from assay.records.attempt import Attempted
from assay.records.run import GROUND_TRUTH, NULL, SCORING_RULES, Judgement, Trial, TrialOutcome
from assay.tools.completions import completed
from assay.trials.bench import Bench
from assay.trials.exam import Exam
from assay.trials.exams import DamagedDiffError, Exams
from assay.trials.folder import JUDGE_FILE, Evidence, Slot
from assay.trials.footprint import footprint
from assay.trials.judge import Judge
from assay.trials.plan import Plan
from assay.trials.repeats import RealFix, Repeater, SelectedTests, UnfitMachineError
from assay.trials.scoring import Score, score

_FAILED_TESTS = (TrialOutcome.FAILED, TrialOutcome.REGRESSED)
_WORTH_ANOTHER_ATTEMPT = (*_FAILED_TESTS, TrialOutcome.NO_EDIT)
_FAULTS = (SandboxError, NetworkError, GitError, DamagedDiffError, UnfitMachineError)
_PATHS_NAMED = 5


class ScoreOrder(NamedTuple):
    attempted: Attempted
    diff: bytes
    completion: str | None  # one that older rules put into its file, which is done again
    plants: bool  # false where the real fix passed only without the planted test
    planted_reports: bool  # that test was seen to fail beside the real fix
    ungraded: tuple[str, ...]
    repeats: bool  # false where the real fix has failed its control, and so can vouch for nothing
    alone: bool
    suspects: SelectedTests = frozenset()  # what failed while other jobs were running

    @property
    def slot(self) -> Slot:
        return Slot.of(self.attempted.trial)


class ScoreResult(NamedTuple):
    trial: Trial
    evidence: Evidence
    feedback: str = ""  # if another attempt is due
    suspects: SelectedTests | None = None  # if it must be scored again, alone


class Scorer:
    def __init__(self, bench: Bench, plan: Plan, exams: Exams, out: Path, judge: Judge | None) -> None:
        self._bench, self._plan, self._exams, self._out, self._judge = bench, plan, exams, out, judge
        self._real: dict[str, RealFix] = defaultdict(RealFix)

    def run(self, order: ScoreOrder) -> ScoreResult:
        try:
            exam = self._exams.get(order.slot.task)
            if isinstance(exam, Failure):
                return _missing(order, f"The environment could not be built: {exam.detail}", exam.log)
            return self._score(order, exam)
        except _FAULTS as error:
            return _missing(order, error.cause)

    def _score(self, order: ScoreOrder, exam: Exam) -> ScoreResult:
        attempted, draft, store = order.attempted, order.attempted.trial, self._bench.store
        tree = self._tree(order, exam)
        changes = store.compare(exam.stage.tree, tree)
        is_control = draft.tool in (GROUND_TRUTH, NULL)
        more = not (is_control or attempted.final) and draft.attempts < self._plan.attempts
        bare = replace(exam, plan=exam.task, planted=None)
        scored = self._verdict(order, exam if order.plants else bare, tree, changes, more)
        if draft.tool == GROUND_TRUTH and exam.planted and scored.outcome in _FAILED_TESTS:
            # Some projects' tests look at their own files, and so trip over the planted one.
            unplanted = self._verdict(order._replace(suspects=frozenset()), bare, tree, changes, more)
            scored = scored if unplanted.outcome in _FAILED_TESTS else unplanted
        if scored.suspects is not None:
            return ScoreResult(draft, {}, suspects=scored.suspects)
        feedback = scored.feedback if more and scored.outcome in _WORTH_ANOTHER_ATTEMPT else ""
        judged = bool(changes) and not (is_control or attempted.final or feedback)
        solved = scored.outcome is TrialOutcome.SOLVED
        verdict = {
            "solved": solved,
            "outcome": scored.outcome,
            "detail": scored.detail if solved else _explained(scored, draft),
            "planted_test": scored.planted_test,
            "rules": SCORING_RULES,
            "flaky": tuple(sorted(scored.flaky)),
            "ungraded": tuple(sorted(self._real[draft.task].flaky)),
            "dropped": tuple(dict.fromkeys((*draft.dropped, *filter(_is_no_test, scored.undone)))),
            "task_hash": exam.task.content_hash,
            "footprint": footprint(store, exam, changes) if changes else None,
            "judgement": self._judgement(order, exam) if judged else draft.judgement,
        }
        evidence: Evidence = {"test_log": scored.test_log}
        if order.completion is not None:
            evidence["diff"] = self._exams.diff(exam, tree)
        return ScoreResult(draft.model_copy(update=verdict), evidence, feedback)

    def _tree(self, order: ScoreOrder, exam: Exam) -> str:
        store, listing = self._bench.store, exam.stage.listing
        if not (order.completion and order.completion.strip() and listing and listing.function):
            return self._exams.tree(exam, order.diff, order.attempted.tree)
        path = listing.editable[0]
        start = decode(Snapshot(store, exam.stage.tree).read(path) or b"")
        text = completed(start, listing.language, listing.function, order.completion)
        return store.edit(exam.stage.tree, {path: Entry(FILE, store.write(text.encode()))})

    def _verdict(self, order: ScoreOrder, exam: Exam, tree: str, changes: list[Delta], more: bool) -> Score:
        draft, real = order.attempted.trial, self._real[order.slot.task]
        if draft.solved is not None:
            return Score(draft.outcome)
        # Without changes there is nothing to check, unless that is the very point or its output is needed.
        if not (changes or more or draft.tool == NULL or not exam.task.fail_to_pass):
            return Score(TrialOutcome.NO_EDIT)
        real.flaky |= set(order.ungraded)
        fixed_limit = self._plan.test_seconds is not None
        repeater = Repeater(
            self._bench, exam, real, tree, order.alone, fixed_limit, draft.tool == GROUND_TRUTH
        )
        if order.suspects:
            finding = repeater.settle(order.suspects)
        else:
            finding = repeater.once()
            finding = repeater.confirm(finding) if changes and order.repeats else finding
        if finding.doubtful:
            return Score.in_doubt(finding)
        scored = score(self._bench.store, exam, tree, changes, finding, order.planted_reports)
        unchanged = not changes and scored.outcome is not TrialOutcome.SOLVED
        return replace(scored, outcome=TrialOutcome.NO_EDIT, detail="") if unchanged else scored

    def _judgement(self, order: ScoreOrder, exam: Exam) -> Judgement | None:
        if self._judge is None:
            return None
        real = self._bench.store.patch(exam.task.test_tree, exam.task.solution_tree)
        ledger = self._out / order.slot.folder / JUDGE_FILE
        return self._judge.assess(self._bench, exam.statement, real, order.diff, ledger)


def _missing(order: ScoreOrder, cause: str, log: str | None = None) -> ScoreResult:
    detail = f"Its diff is stored, and could not be scored. {cause}"
    lost = {"solved": None, "outcome": TrialOutcome.HARNESS_ERROR, "detail": detail, "rules": SCORING_RULES}
    return ScoreResult(order.attempted.trial.model_copy(update=lost), {"test_log": log})


def _explained(scored: Score, draft: Trial) -> str:
    lost = (
        ("Dropped, as ignored or too large", draft.dropped),
        ("Undone, as part of the tests", scored.undone),
    )
    notes = [f"{how}: {_some(paths)}." for how, paths in lost if paths]
    return " ".join(filter(None, (scored.detail, draft.detail, *notes)))


def _some(paths: tuple[str, ...]) -> str:
    rest = len(paths) - _PATHS_NAMED
    return ", ".join(paths[:_PATHS_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _is_no_test(path: str) -> bool:
    """Tools add tests to most fixes, and undoing those takes nothing from the fix. A helper's edit may."""
    name = path.rpartition("/")[2].lower()
    return "test" not in name and "spec" not in name
