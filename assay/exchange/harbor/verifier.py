"""A task's `tests` and `solution` folders. Neither is part of the image."""

import shlex
from dataclasses import dataclass
from typing import Any

from assay.cache import Cache
from assay.ecosystems import ECOSYSTEMS, report_readers
from assay.exchange.harbor import vendoring
from assay.exchange.harbor.inside.container import PRIVATE
from assay.exchange.harbor.jobs import Files, as_json, job_folder, record_check, within
from assay.gate.laying import laying_rules
from assay.history import ObjectStore, Snapshot
from assay.history.git import encode
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.task import Protected, Task
from assay.sandbox import WORK
from assay.trials.ignored_files import IgnoredFiles, by_products
from assay.trials.prepare import with_planted_test
from assay.trials.runner_scripts import with_runner_scripts

PYTHON = f"{PRIVATE}/python/bin/python -I -S -X utf8"
# Of what `assay run` checks. The others need the real fix or the parent beside the tests.
CHECKS = ("graded_tests", "tests_put_back", "planted_test")
_PROGRAM = "assay.exchange.harbor.inside.verify"
_SECONDS_OF_OUR_OWN = 300  # for copying trees about, on top of the jobs' limits


@dataclass(frozen=True)
class Verifier:
    files: Files
    requirements: list[str]  # which the image must hold
    seconds: float
    checks: tuple[str, ...]


def run_module(module: str, library: str) -> str:
    """The command that starts vendored code. It ignores the variables and the folder that it is run in."""
    search = f"sys.path[:0] = [sys.argv.pop(1), '{PRIVATE}/packages']"
    program = f"import runpy, sys; {search}; runpy.run_module({module!r}, run_name='__main__')"
    return f'{PYTHON} -B -u -c "{program}" "{library}"'


def verifier(cache: Cache, store: ObjectStore, task: Task, lock: Lock) -> Verifier:
    """It serves an image that starts from either the parent or the parent with the tests."""
    task = with_runner_scripts(store, task)
    planted = digest(task.content_hash)[:10]  # which the image gives no way to know
    plan = with_planted_test(store, task, ECOSYSTEMS[lock.ecosystem].anticheat, planted)
    install, test = record_check(cache, store, plan or task, lock, task.solution_tree)
    changed, removed = _changes(store, task.base_tree, (plan or task).test_tree)
    laying, reader = laying_settings(task.protected), vendoring.name_of(report_readers()[task.report_format])
    modules = [_PROGRAM, *(name.partition(":")[0] for name in (reader, *laying["mixed"].values()))]
    fixed = [delta.path for delta in store.compare(task.test_tree, task.solution_tree)]
    ignored_files = IgnoredFiles(Snapshot(store, task.test_tree), wanted=fixed)
    check = {
        "fail_to_pass": task.fail_to_pass,
        "pass_to_pass": task.pass_to_pass,
        "planted": planted if plan else None,
        "reader": reader,
        "laying": laying,
        "removed": removed,
        "ignored": {
            "folders": ignored_files.folders,
            "outputs": ignored_files.outputs,
            "markers": by_products().markers,
            "never": fixed,
        },
    }
    here = '"$(cd "$(dirname "$0")" && pwd)"'
    script = f'#!/bin/sh\ntests={here}\nexec {run_module(_PROGRAM, "$tests/library")} "$tests"\n'
    files = {
        "test.sh": script.encode(),
        "check.json": as_json(check),
        "changed.tar": changed,
        **within("install", job_folder(install, installs=True)),
        **within("test", job_folder(test)),
        **within("library", vendoring.sources(modules)),
    }
    seconds = sum(job.limits.seconds for job in (install, test) if job) + _SECONDS_OF_OUR_OWN
    return Verifier(files, vendoring.requirements(modules), seconds, CHECKS if plan else CHECKS[:-1])


def laying_settings(protected: Protected) -> dict[str, Any]:
    """Every pattern, whether or not the task has such a file: an agent may add one."""
    rules = laying_rules(protected)
    return vars(rules) | {
        "mixed": {pattern: vendoring.name_of(each) for pattern, each in rules.mixed.items()}
    }


def solution(store: ObjectStore, task: Task, start: str) -> Files:
    """Whole files, since `git apply` needs git and minds the tree's own attributes."""
    changed, _ = _changes(store, start, task.solution_tree)
    # A new path may be a folder's until now.
    displaced = [d.path for d in store.compare(start, task.solution_tree) if not (d.old and d.new)]
    lines = [
        "#!/bin/sh",
        "set -e",
        *(f"rm -rf {shlex.quote(f'{WORK}/{path}')}" for path in displaced),
        f'tar -x -f "$(dirname "$0")/changed.tar" -C {WORK}',
    ]
    return {"solve.sh": encode("\n".join([*lines, ""])), "changed.tar": changed}


def _changes(store: ObjectStore, old: str, new: str) -> tuple[bytes, list[str]]:
    """A tar file of what was written, and the paths that were removed."""
    deltas = store.compare(old, new)
    written = store.edit(store.empty_tree, {delta.path: delta.new for delta in deltas if delta.new})
    return store.archive(written), [delta.path for delta in deltas if not delta.new]
