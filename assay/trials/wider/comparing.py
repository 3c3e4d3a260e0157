"""Running tests on a tool's tree, and holding a fault against it only beside the real fix and the parent."""

import json
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import NamedTuple

from assay.ecosystems.report import Report
from assay.environments import Environment
from assay.errors import SandboxError
from assay.gate import Checked
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.run import SCORING_RULES
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan, Task
from assay.trials.repeats import SLOWER, fresh_runs
from assay.trials.whole_change import selected_paths
from assay.trials.wider import faults
from assay.workers import WorkerContext

_REPEATS = 4  # with the first runs and the parent's, a test that fails at random accuses about 1 in 2,000
_FAR_SLOWER = 10  # no busy machine explains a time-out at this many times the real fix's time
_SHORTEST_LIMIT_SECONDS = 15


class Break(NamedTuple):
    tests: Set[str]  # each fails every time under the tool's tree, and passes under the real fix
    checked: Checked  # the tool's last run of them

    @property
    def named(self) -> str:
        return faults.likeliest(self.checked, self.tests)


@dataclass(frozen=True)
class Comparison:
    context: WorkerContext
    task: Task
    environment: Environment
    tree: str  # the tool's

    def run(self, plan: CheckPlan) -> Checked:
        return next(self._own_runs(plan))

    def graded_break(self, plan: CheckPlan, first: Checked, graded: Set[str]) -> Break | None:
        """Among tests that the real fix is known to pass, and that a tool must pass too."""
        if not faults.broken_among(first, graded):
            return None
        suspects = faults.broken_among(first, graded & self._real_fix(plan)[0])
        return self._repeated(plan, suspects)

    def wider_break(self, plan: CheckPlan, first: Checked, ignored: Set[str]) -> Break | None:
        """Among tests of which nothing is known yet."""
        if not faults.has_fault(first):
            return None
        ran_out = first.ceiling is Ceiling.TIME
        if first.failures:
            plan = self._narrowed(plan, first.failures.keys())
        # Unless the real fix needs far less time, it was the budget that ran out.
        limit = plan.limits.seconds / SLOWER if ran_out else self.task.limits.seconds
        sound, seconds = self._real_fix(with_limit(plan, limit))
        suspects = faults.broken_among(first, sound - ignored)
        plan = with_limit(plan, max(_FAR_SLOWER * seconds, _SHORTEST_LIMIT_SECONDS))
        if suspects and not first.failures:
            plan = self._faulty_part(plan)
        elif suspects:
            plan = self._narrowed(plan, suspects)
        found = self._repeated(plan, suspects)
        if found and (tests := self._sound_before(plan, found.tests)):
            return Break(tests, found.checked)
        return None

    def _real_fix(self, plan: CheckPlan) -> tuple[set[str], float]:
        """Its sound tests and its time. They are cached, so a test that it fails too costs one run in all."""
        cache, fix = self.context.cache, self.task.solution_tree
        parts = (self.task.content_hash, self.environment.key, plan.project, plan.selection, plan.command)
        key = digest(parts, SCORING_RULES)[:32]
        stored = cache.find("wider", key)
        if stored is None:
            checked = next(self._runs(plan, fix))
            if checked.ceiling:
                return set(), checked.seconds
            content = json.dumps([sorted(faults.sound_tests(checked)), checked.seconds])
            stored = cache.entry("wider", key, lambda folder: (folder / "real.json").write_text(content))
        sound, seconds = json.loads((stored / "real.json").read_text())
        return set(sound), seconds

    def _repeated(self, plan: CheckPlan, suspects: Set[str]) -> Break | None:
        """The two take turns, so that a busy machine is as hard on the real fix."""
        own, real = self._own_runs(plan), self._runs(plan, self.task.solution_tree)
        found = None
        for _ in range(_REPEATS if suspects else 0):
            checked = next(own)
            if suspects := faults.broken_among(checked, suspects):
                suspects &= faults.sound_tests(beside := next(real))
            if not suspects or (checked.ceiling and plan.limits.seconds < SLOWER * beside.seconds):
                return None
            found = Break(suspects, checked)
        return found

    def _sound_before(self, plan: CheckPlan, tests: Set[str]) -> Set[str]:
        """A test that only the real fix passes pins something of that fix, which the task never asked for."""
        task = self.task
        if sound := tests & faults.sound_tests(next(self._runs(plan, task.test_tree))):
            return sound
        # The change's own tests may keep these from loading there. With the parent's, both sides are fair.
        old = plan.model_copy(update={"test_tree": task.base_tree})
        sound = tests & faults.sound_tests(next(self._runs(old, task.base_tree)))
        return sound - faults.sound_tests(self.run(old)) if sound else sound

    def _narrowed(self, plan: CheckPlan, tests: Set[str]) -> CheckPlan:
        fix = Snapshot(self.context.store, self.task.solution_tree)
        texts = dict(zip(plan.selection, map(fix.text, selected_paths(plan)), strict=True))
        return plan.model_copy(update={"selection": tuple(sorted(faults.files_of(tests, texts)))})

    def _faulty_part(self, plan: CheckPlan) -> CheckPlan:
        """By halving, for a crash, a hang or an exit code, which name no file."""
        if middle := len(plan.selection) // 2:
            for half in (plan.selection[:middle], plan.selection[middle:]):
                part = plan.model_copy(update={"selection": half})
                if faults.is_unexplained(self.run(part)):
                    return self._faulty_part(part)
        return plan

    def _own_runs(self, plan: CheckPlan) -> Iterator[Checked]:
        while True:
            try:
                yield from self._runs(plan, self.tree)
            except SandboxError:
                next(self._runs(plan, self.task.solution_tree))  # raises too, if the fault is the machine's
                yield Checked(Report(), "[The sandbox was brought down on every try.]", 0, exit_code=1)

    def _runs(self, plan: CheckPlan, tree: str) -> Iterator[Checked]:
        # Untrusted, so that no build of the real fix is kept where a tool could come upon it.
        return fresh_runs(self.context, plan, self.environment, tree, trusted=False)


def with_limit(plan: CheckPlan, seconds: float) -> CheckPlan:
    return plan.model_copy(update={"limits": plan.limits.model_copy(update={"seconds": seconds})})
