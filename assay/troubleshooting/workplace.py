"""A commit's sandbox, stopped short of running its tests. Whatever cannot be had is left out, with a note."""

import shlex
from dataclasses import dataclass, replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import TOOLCHAIN, Failure
from assay.ecosystems.report import steps_of, with_steps
from assay.environments import Environment
from assay.gate.work_trees import Staged
from assay.mining.verdicts import tail
from assay.records.lock import Lock
from assay.records.task import CheckPlan
from assay.sandbox import OUT, STATE, WORK, Archive, Finished, Job, pack
from assay.services.running import Server
from assay.troubleshooting.commits import ReopenedCommit
from assay.workers import WorkerContext

TEST_COMMAND = "assay-test"
_PROGRAMS = f"{STATE}/workplace"


@dataclass(frozen=True)
class Workplace:
    job: Job  # its command activates the environment. It has neither the tree nor the servers
    servers: tuple[Server, ...] = ()
    set_up: str = ""  # the steps that come before the tests
    notes: tuple[str, ...] = ()

    @property
    def has_tests(self) -> bool:
        """Whether TEST_COMMAND is there."""
        return _PROGRAMS in self.job.path


def workplace(context: WorkerContext, commit: ReopenedCommit, tree: str) -> Workplace:
    plan, lock = commit.plan, commit.lock
    if plan is None or lock is None:
        note = "No environment is on record for this commit, so there are only the system's programs."
        return Workplace(Job(":", commit.limits), notes=(note,))
    context.sandbox.image(lock.root, commit.image)
    notes: list[str] = []
    built = context.environments.build(lock)
    if isinstance(built, Failure) and lock.services:
        failure, built = built, context.environments.build(lock.model_copy(update={"services": ()}))
        if not isinstance(built, Failure):
            notes.append(_note(f"It has no services: {failure.detail}.", failure.log))
    if isinstance(built, Failure):
        note = _note(f"It has only its toolchain, as its environment failed: {built.detail}.", built.log)
        return Workplace(_toolchain_job(context, plan, lock), notes=(note,))
    job = _activating_job(context, plan, replace(built, servers=()), tree, notes)
    folder = shlex.quote(f"{WORK}/{plan.project}")
    set_up = "\n".join(
        f"( cd {folder} || exit\n{step}\n) </dev/null 3<&- 4>&-" for step in steps_of(plan.command)
    )
    return Workplace(job, built.servers, set_up, tuple(notes))


def _activating_job(
    context: WorkerContext, plan: CheckPlan, environment: Environment, tree: str, notes: list[str]
) -> Job:
    checker, staged = context.checker, Staged(None, (Archive(WORK, context.store.archive(tree)),), "")
    products = checker.install(plan, environment, tree, staged)
    if isinstance(products, Finished):
        notes.append(_note("The project is not installed, as that failed.", products.log))
        # An install also lays out the dependencies.
        products = checker.install(plan.model_copy(update={"installs": ()}), environment, tree, staged)
    idle = plan.model_copy(update={"project": "", "selection": (), "command": ":"})
    job = checker.test_job(
        idle, environment, replace(staged, inputs=()), None if isinstance(products, Finished) else products
    )
    program = Archive(_PROGRAMS, pack({TEST_COMMAND: _test_program(plan).encode(errors="surrogateescape")}))
    return replace(job, inputs=(*job.inputs, program), path=(*job.path, _PROGRAMS))


def _test_program(plan: CheckPlan) -> str:
    command = plan.command.removeprefix(with_steps(steps_of(plan.command), ""))
    lines = (
        "#!/bin/sh",
        f"cd {shlex.quote(f'{WORK}/{plan.project}')} || exit",
        f"rm -rf {OUT}/*",
        f"[ $# -gt 0 ] || set -- {shlex.join(plan.selection)}",
        command,
    )
    return "\n".join(lines) + "\n"


def _toolchain_job(context: WorkerContext, plan: CheckPlan, lock: Lock) -> Job:
    job = Job(":", plan.limits, plan.variables, root=lock.root)
    if not lock.toolchain:
        return job
    finish = ECOSYSTEMS[lock.ecosystem].finish_toolchain()
    layer = context.environments.toolchain_layer(lock.toolchain, TOOLCHAIN, finish)
    return replace(job, layers=(layer,), path=(f"{TOOLCHAIN}/bin",))


def _note(what: str, log: str) -> str:
    return f"{tail(log)}\n{what}".strip()
