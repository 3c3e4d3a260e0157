"""A task made ready: what a tool starts from and is told, and the plan that will check its work."""

import shlex
from dataclasses import dataclass, replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.anticheat import AntiCheat
from assay.ecosystems.base import WARM, Failure
from assay.ecosystems.paths import matcher, relative
from assay.ecosystems.report import steps_of
from assay.environments import Environment
from assay.errors import AssayError
from assay.gate import holds_inline_tests
from assay.gate.work_trees import Staged
from assay.history import Delta, Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.records.base import digest
from assay.records.run import Visibility
from assay.records.task import CheckPlan, Task
from assay.sandbox import WORK, Archive, Finished, Job
from assay.suite import Suite
from assay.trials.ignored_files import IgnoredFiles
from assay.trials.prompt import failing_files, start_tree
from assay.trials.runner_scripts import with_runner_scripts
from assay.trials.tool_sandbox import WorkspaceSpec, git_folder
from assay.workers import WorkerContext


class EnvironmentBuildError(AssayError):
    def __init__(self, cause: str, log: str) -> None:
        super().__init__(cause)
        self.log = log


@dataclass(frozen=True, kw_only=True)
class PreparedTask(WorkspaceSpec):
    """Made once on each machine. A tool sees only the prompt and what its workspace is made from."""

    task: Task
    statement: str
    prompt: str
    fix: list[Delta]
    environment: Environment
    anticheat: AntiCheat
    plan: CheckPlan  # the task's own, with the planted test
    planted: str | None  # the name in that test's id


def build_environment(context: WorkerContext, suite: Suite, task: Task) -> Environment | Failure:
    lock = suite.lock(task)
    context.sandbox.image(lock.root, suite.image(task))
    return context.environments.build(lock)


def prepare_task(
    context: WorkerContext, suite: Suite, task: Task, tests: Visibility, prompt: str
) -> PreparedTask | Failure:
    store, environment = context.store, build_environment(context, suite, task)
    if isinstance(environment, Failure):
        return environment
    task = with_runner_scripts(store, task) if suite.manifest.is_of_repositories else task
    anticheat = ECOSYSTEMS[environment.lock.ecosystem].anticheat
    fix = store.compare(task.test_tree, task.solution_tree)
    tree = start_tree(task, tests)
    # A whole copy of the tree: a shared base could be a later task's, which holds this task's fix.
    staged = Staged(None, (Archive(WORK, store.archive(tree)),), "")
    environment = context.checker.isolate(task, environment, tree, staged)
    job = _working_job(context, task, replace(environment, servers=()), tree, staged)
    name = digest(context.cache.owner, task.id)[:10]  # new for each command, so that no tool can know it
    plan = with_planted_test(store, task, anticheat, name)
    return PreparedTask(
        task_id=task.id,
        start_tree=tree,
        git_folder=git_folder(store, tree),
        ignored_files=IgnoredFiles(Snapshot(store, tree), wanted={delta.path for delta in fix}),
        job=job,
        servers=environment.servers,
        set_up=_set_up(task),
        is_test=matcher(task.protected.paths),
        failing_test_files=failing_files(task) if tests == "visible" else (),
        listing=suite.manifest.problems.get(task.id),
        task=task,
        statement=suite.statement(task),
        prompt=prompt,
        fix=fix,
        environment=environment,
        anticheat=anticheat,
        plan=plan or task,
        planted=name if plan else None,
    )


def _working_job(
    context: WorkerContext, task: Task, environment: Environment, tree: str, staged: Staged
) -> Job:
    """The tests' own sandbox, stopped short of running them, so that a tool can run them as they will be."""
    products = (
        None if environment.warm is not None else context.checker.install(task, environment, tree, staged)
    )
    idle = task.model_copy(
        update={"project": "", "selection": (), "command": "unset ASSAY_REPORT ASSAY_REPORT_DIR"}
    )
    warm = environment.warm or b""
    fits = len(warm) < task.limits.disk_mb * 1024 * 1024 / 2  # the tool needs room to build in
    inputs = (Archive(WARM, warm),) if warm and fits else ()
    return context.checker.test_job(
        idle,
        environment,
        replace(staged, inputs=inputs),
        None if isinstance(products, Finished) else products,
    )


def _set_up(task: Task) -> str:
    """A step may fail on the starting tree, and the task may be to mend that."""
    folder = shlex.quote(f"{WORK}/{task.project}")
    return "\n".join(
        f"( cd {folder} || exit\n{step}\n) </dev/null 3<&- 4>&-" for step in steps_of(task.command)
    )


def with_planted_test(store: ObjectStore, task: Task, anticheat: AntiCheat, name: str) -> CheckPlan | None:
    is_test, tests = matcher(task.protected.paths), Snapshot(store, task.test_tree)
    files = (f for f in failing_files(task) if is_test(f) or holds_inline_tests(task.protected, f))
    beside = next(files, None)
    planted = anticheat.planted_test(beside, tests.read(beside) or b"", name) if beside else None
    if planted is None:
        return None
    test_tree = store.edit(task.test_tree, {planted.path: Entry(FILE, store.write(planted.content))})
    selection = tuple(dict.fromkeys((*task.selection, *relative([planted.path], task.project))))
    return task.model_copy(update={"test_tree": test_tree, "selection": selection})
