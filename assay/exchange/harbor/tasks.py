"""Writing a suite's tasks as Harbor's task folders."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assay.cache import Cache
from assay.ecosystems.base import Failure
from assay.environments.builder import BUILD_LIMITS
from assay.exchange.destinations import TASK_TOML, check_replaceable, write_folder
from assay.exchange.harbor import image
from assay.exchange.harbor.jobs import Files, within
from assay.exchange.harbor.verifier import Verifier, solution, verifier
from assay.exchange.selection import exported_prompts
from assay.history import ObjectStore
from assay.progress import Progress
from assay.records.benchmark import Visibility
from assay.records.lock import Lock
from assay.records.task import Task
from assay.sandbox import open_sandbox
from assay.sandbox.docker.images import DEFAULT_BASE
from assay.suite import Suite
from assay.tools.specs import DEFAULT_SECONDS
from assay.trials.prompt import start_tree
from assay.trials.reachable import find_fix
from assay.workers.context import WorkerContext


@dataclass(frozen=True)
class HarborOptions:
    tests: Visibility
    base: str | None = None
    certificates: bytes | None = None
    open_network: bool = False
    force: bool = False
    sandbox: str = "auto"


def export_harbor(
    suite: Suite, ids: Sequence[str], out: Path, options: HarborOptions, cache: Cache, progress: Progress
) -> list[str]:
    """The ids that were written. Each environment is built first, to see that it does not hold the fix."""
    prompts = exported_prompts(suite, ids, options.tests, cache, progress)
    for name in prompts:
        check_replaceable(out / name, options.force)
    written = []
    prefer = suite.manifest.settings.sandbox.kind
    with open_sandbox(cache, options.sandbox, prefer) as sandbox, suite.objects(cache) as store:
        context = WorkerContext(cache, sandbox, store)
        progress.stage("Writing tasks", len(prompts))
        for task in map(suite.task, prompts):
            sandbox.image(suite.lock(task).root, suite.image(task))
            if obstacle := _obstacle(context, task, suite.lock(task)):
                progress.note(f"{task.id} is left out: {obstacle}")
            else:
                files = _task_files(cache, store, suite, task, prompts[task.id], options)
                write_folder(out / task.id, files, options.force)
                written.append(task.id)
            progress.advance("left out" if obstacle else "written", task.id)
    return written


def _obstacle(context: WorkerContext, task: Task, lock: Lock) -> str | None:
    environment = context.environments.build(lock)
    if isinstance(environment, Failure):
        return f"its environment could not be built: {environment.detail}"
    store = context.store
    place = find_fix(store, store.compare(task.test_tree, task.solution_tree), environment.layers)
    return place and f"its fix can be read in {place}"


def _task_files(
    cache: Cache, store: ObjectStore, suite: Suite, task: Task, prompt: str, options: HarborOptions
) -> Files:
    lock, mined_on = suite.lock(task), suite.image(task)
    tree = start_tree(task, options.tests)
    tests = verifier(cache, store, task, lock)
    pinned = mined_on.base if mined_on and not lock.root.image else None
    base = options.base or pinned or DEFAULT_BASE
    environment = image.shared_files(cache, lock, tests.requirements, base, options.certificates)
    environment |= image.starting_files(cache, store, task, lock, tree)
    return {
        "instruction.md": prompt.encode(errors="replace"),
        TASK_TOML: _configuration(suite, task, options, tests).encode(errors="replace"),
        **within("environment", environment),
        **within("solution", solution(store, task, tree)),
        **within("tests", tests.files),
    }


def _configuration(suite: Suite, task: Task, options: HarborOptions, tests: Verifier) -> str:
    # Harbor adds the host of the agent's model. The environment stays open, for it to install the agent.
    network = {} if options.open_network else {"network_mode": "no-network"}
    tables: dict[str, dict[str, object]] = {
        "metadata": {
            "source": suite.manifest.source.name,
            "subject": task.subject,
            "commit": task.commit,
            "date": task.date,
            "tests": options.tests,
            "checks": tests.checks,
            "tags": task.flags,
            **({"repair": task.repair.label} if task.repair else {}),
            "content_hash": task.content_hash,
        },
        "agent": {"user": "assay", "timeout_sec": DEFAULT_SECONDS, **network},
        "verifier": {"user": "root", "timeout_sec": tests.seconds, **network},
        "environment": {
            "build_timeout_sec": BUILD_LIMITS.seconds,
            "cpus": task.limits.cpus,
            "memory_mb": task.limits.memory_mb,
        },
    }
    lines = ['schema_version = "1.4"']
    for name, table in tables.items():
        lines += ["", f"[{name}]", *(f"{key} = {_toml(value)}" for key, value in table.items())]
    return "\n".join([*lines, ""])


def _toml(value: object) -> str:
    """JSON's texts, numbers and lists are TOML's too, but for one control character and surrogate pairs."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
