"""A tree in, an outcome for each test out. Red, green and a tool's attempt differ only in the tree."""

import io
import shlex
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

from assay.cache import Cache
from assay.ecosystems import ECOSYSTEMS, report_readers
from assay.ecosystems.base import BYTE_CODE, Step
from assay.ecosystems.report import Report, Status
from assay.environments import Environment, step_job
from assay.gate.installs import CompilerCaches, FailedInstalls, InstallCache, InstallResult, run_install
from assay.gate.laying import lay_tests
from assay.gate.reuse import Reuse
from assay.gate.turns import Turns
from assay.gate.work_trees import Staged, WorkTrees
from assay.history import ObjectStore, Snapshot
from assay.records.base import digest
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan
from assay.sandbox import OUT, STATE, Archive, ArchiveFile, Finished, Job, Sandbox, unpack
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
    byte_code: bytes = field(default=b"", repr=False, compare=False)  # for a `Reuse`

    @cached_property
    def failures(self) -> dict[str, str]:
        """Messages, by failed test and by file that did not load."""
        failed = {test: self.report.messages.get(test, "") for test in self.report.having(Status.FAILED)}
        # A runner that never started says why only in its log.
        return failed | {name: message or self.log for name, message in self.report.load_errors.items()}


class Checker:
    def __init__(self, cache: Cache, sandbox: Sandbox, store: ObjectStore) -> None:
        self._cache, self._sandbox, self._store = cache, sandbox, store
        self._work_trees = WorkTrees(cache, sandbox, store)
        self._installs = InstallCache(cache)
        self._compiler_caches = CompilerCaches(store)
        self._failed_installs = FailedInstalls()
        self._turns = Turns()

    def check(
        self,
        plan: CheckPlan,
        environment: Environment,
        tree: str,
        trusted: bool = True,
        reuse: Reuse | None = None,
    ) -> Checked:
        """Lay the plan's tests over `tree` and run them in a fresh sandbox.

        Pass `trusted=False` for a tree that a tool wrote: nothing built from it is then kept.
        Raises ServiceError if one of the environment's servers does not start.
        """
        return next(self.checks(plan, environment, tree, trusted, reuse))

    def checks(
        self,
        plan: CheckPlan,
        environment: Environment,
        tree: str,
        trusted: bool = True,
        reuse: Reuse | None = None,
    ) -> Iterator[Checked]:
        """`check`, as often as it is asked. The project is installed once, or until that succeeds."""
        tree = lay_tests(self._store, plan.protected, plan.test_tree, tree)
        staged = self._work_trees.stage(tree)
        while isinstance(products := self.install(plan, environment, tree, staged, trusted), Finished):
            report = Report(load_errors={} if products.ceiling else {"": products.log})
            yield Checked(report, products.log, 0, products.ceiling, installed=False)
        staged = reuse.staged(staged, environment.lock) if reuse else staged
        while True:
            job = self.test_job(plan, environment, staged, products)
            yield self._test(plan, environment, reuse.job(job, environment.lock) if reuse else job)

    def _test(self, plan: CheckPlan, environment: Environment, job: Job) -> Checked:
        output = io.BytesIO()
        finished = self._sandbox.run(job, output)
        require_started(finished, environment.servers)
        complete = finished.collected and not finished.ceiling
        files = unpack(output.getvalue()) if complete else {}
        byte_code = files.pop(BYTE_CODE, b"")
        report = report_readers()[plan.report_format](files) if complete else Report()
        return Checked(
            report,
            finished.log,
            finished.seconds,
            finished.ceiling,
            finished.oversize,
            exit_code=finished.exit_code,
            byte_code=byte_code,
        )

    def install(
        self, plan: CheckPlan, environment: Environment, tree: str, staged: Staged, trusted: bool = True
    ) -> ArchiveFile | Finished | None:
        """What installing the project from `tree` made, from /, or the run that failed."""
        step = self._install_step(plan, environment, tree)
        if step is None:
            return None
        inputs = (tree, step.script, step.files, plan.variables) if step.compiles else step.reuse_key
        key = digest(environment.key, inputs)[:32]
        job = _job(plan, environment, staged, step)
        with self._turns.after_the_first(key) if trusted else nullcontext():
            if products := self._installs.find(key, tree):
                return products
            if trusted and (failure := self._failed_installs.find(key)):
                return failure
            if step.compiles and trusted and environment.warm is None:
                built = self._compile_sharing(job, step, environment, plan.project, tree)
            else:
                built = run_install(self._cache, self._sandbox, job, step, environment.warm)
            if trusted and built.finished.succeeded:
                self._installs.keep(key, tree, built, lasting=not step.compiles)
            elif trusted:
                sign = ECOSYSTEMS[environment.lock.ecosystem].lasting_install_failure
                self._failed_installs.note(key, tree, built.finished, sign)
            return built.products if built.finished.succeeded else built.finished

    def _compile_sharing(
        self, job: Job, step: Step, environment: Environment, project: str, tree: str
    ) -> InstallResult:
        """The first build with a toolchain or a lock compiles the dependencies, so the others wait for it."""
        lock, own = environment.lock, (environment.key, project)
        shared = (
            (digest(lock.toolchain, lock.setup, lock.root), project) if step.warm_fits_any_packages else own
        )
        with self._turns.after_the_first(("cache", shared)), self._turns.after_the_first(own):
            warm = self._compiler_caches.nearest(shared, tree)
            built = run_install(self._cache, self._sandbox, job, step, warm=warm)
            if built.warm:
                self._compiler_caches.keep(shared, tree, built.warm)
            return built

    def isolate(self, plan: CheckPlan, environment: Environment, tree: str, staged: Staged) -> Environment:
        """The environment for a tool that starts from `tree`: its compiler's cache has seen no other tree."""
        step = self._install_step(plan, environment, tree)
        if step is None or not step.compiles:
            return environment
        job = _job(plan, environment, staged, step)
        built = run_install(self._cache, self._sandbox, job, step, warm=None)
        return replace(environment, warm=built.warm)

    def _install_step(self, plan: CheckPlan, environment: Environment, tree: str) -> Step | None:
        return ECOSYSTEMS[environment.lock.ecosystem].install(plan, Snapshot(self._store, tree))

    def test_job(
        self, plan: CheckPlan, environment: Environment, staged: Staged, products: ArchiveFile | None
    ) -> Job:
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
        packed = (Archive(STATE, products, kept_as="products.tar"),) if products else ()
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
