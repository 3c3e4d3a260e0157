"""A tree in, an outcome for each test out. Red, green and a tool's attempt differ only in the tree."""

import io
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from assay.cache import Cache
from assay.ecosystems import ECOSYSTEMS, report_readers
from assay.ecosystems.base import Step
from assay.ecosystems.report import Report, Status
from assay.environments import Environment, step_job
from assay.gate.installs import CompilerCaches, InstallCache, run_install
from assay.gate.laying import lay_tests
from assay.gate.work_trees import Staged, WorkTrees
from assay.history import ObjectStore, Snapshot
from assay.records.base import digest
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan
from assay.sandbox import OUT, STATE, Archive, Finished, Job, Sandbox, pack, unpack
from assay.services.running import require_started, with_servers

LARGEST_REPORT_MB = 128


@dataclass(frozen=True)
class Checked:
    report: Report
    log: str
    seconds: float  # of the tests alone
    ceiling: Ceiling | None = None
    oversize: bool = False  # the report was over its limit
    installed: bool = True
    exit_code: int | None = 0  # of the test command; None where it was killed

    @cached_property
    def failures(self) -> dict[str, str]:
        """Messages, by failed test and by file that did not load."""
        failed = {test: self.report.messages.get(test, "") for test in self.report.having(Status.FAILED)}
        # A runner that never started says why only in its log.
        return failed | {name: message or self.log for name, message in self.report.load_errors.items()}


class Checker:
    def __init__(self, cache: Cache, sandbox: Sandbox, store: ObjectStore) -> None:
        self._sandbox, self._store = sandbox, store
        self._work_trees = WorkTrees(cache, sandbox, store)
        self._installs = InstallCache(cache)
        self._compiler_caches = CompilerCaches(store)

    def check(self, plan: CheckPlan, environment: Environment, tree: str, trusted: bool = True) -> Checked:
        """Lay the plan's tests over `tree` and run them in a fresh sandbox.

        Pass `trusted=False` for a tree that a tool wrote: nothing built from it is then kept.
        Raises ServiceError if one of the environment's servers does not start.
        """
        return next(self.checks(plan, environment, tree, trusted))

    def checks(
        self, plan: CheckPlan, environment: Environment, tree: str, trusted: bool = True
    ) -> Iterator[Checked]:
        """`check`, as often as it is asked. The project is installed once, or until that succeeds."""
        tree = lay_tests(self._store, plan.protected, plan.test_tree, tree)
        staged = self._work_trees.stage(tree)
        while isinstance(products := self.install(plan, environment, tree, staged, trusted), Finished):
            report = Report(load_errors={} if products.ceiling else {"": products.log})
            yield Checked(report, products.log, 0, products.ceiling, installed=False)
        while True:
            yield self._test(plan, environment, self.test_job(plan, environment, staged, products))

    def _test(self, plan: CheckPlan, environment: Environment, job: Job) -> Checked:
        output = io.BytesIO()
        finished = self._sandbox.run(job, output)
        require_started(finished, environment.servers)
        complete = finished.collected and not finished.ceiling
        report = report_readers()[plan.report_format](unpack(output.getvalue())) if complete else Report()
        return Checked(
            report,
            finished.log,
            finished.seconds,
            finished.ceiling,
            finished.oversize,
            exit_code=finished.exit_code,
        )

    def install(
        self, plan: CheckPlan, environment: Environment, tree: str, staged: Staged, trusted: bool = True
    ) -> bytes | Finished:
        """What installing the project from `tree` made, as a tar file from /, or the run that failed."""
        step = self._install_step(plan, environment, tree)
        if step is None:
            return b""
        inputs = (tree, step.script, step.files, plan.variables) if step.compiles else step.reuse_key
        key = digest(environment.key, inputs)[:32]
        if products := self._installs.find(key, tree):
            return products
        shares = step.compiles and trusted and environment.warm is None
        project = (environment.key, plan.project)
        warm = self._compiler_caches.nearest(project, tree) if shares else environment.warm
        built = run_install(self._sandbox, _job(plan, environment, staged, step), step.compiles, warm or b"")
        if shares and built.warm:
            self._compiler_caches.keep(project, tree, built.warm)
        if not built.finished.succeeded:
            return built.finished
        if trusted:
            self._installs.keep(key, tree, built.products, lasting=not step.compiles)
        return built.products

    def isolate(self, plan: CheckPlan, environment: Environment, tree: str, staged: Staged) -> Environment:
        """The environment for a tool that starts from `tree`: its compiler's cache has seen no other tree."""
        step = self._install_step(plan, environment, tree)
        if step is None or not step.compiles:
            return environment
        built = run_install(self._sandbox, _job(plan, environment, staged, step), compiles=True, warm=b"")
        return replace(environment, warm=built.warm)

    def _install_step(self, plan: CheckPlan, environment: Environment, tree: str) -> Step | None:
        return ECOSYSTEMS[environment.lock.ecosystem].install(plan, Snapshot(self._store, tree))

    def test_job(self, plan: CheckPlan, environment: Environment, staged: Staged, products: bytes) -> Job:
        activate = ECOSYSTEMS[environment.lock.ecosystem].activate()
        lines = [
            f"tar -xf {STATE}/products.tar -C / && rm {STATE}/products.tar || exit" if products else "",
            activate.script,
            f"cd {shlex.quote(f'./{plan.project}')} || exit",
            f"export ASSAY_REPORT={OUT}/junit.xml ASSAY_REPORT_DIR={OUT}",
            f"set -- {shlex.join(plan.selection)}",
            plan.command,
        ]
        job = _job(plan, environment, staged, replace(activate, script="\n".join(lines)))
        packed = (Archive(STATE, pack({"products.tar": products})),) if products else ()
        job = replace(job, inputs=(*job.inputs, *packed), collect_mb=LARGEST_REPORT_MB)
        return with_servers(job, environment.servers)


def _job(plan: CheckPlan, environment: Environment, staged: Staged, step: Step) -> Job:
    job = step_job(step, plan.limits, environment.lock, environment.layers)
    return replace(
        job,
        command=f"{staged.script}\n{job.command}",
        variables=plan.variables,
        inputs=(*job.inputs, *staged.inputs),
        base=staged.base,
    )
