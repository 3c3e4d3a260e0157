"""`mine --jobs 1` with environments built, over the bare incremental test commands, for Go and Rust.

The floor is what a developer would do: one checkout and one compiler's cache for each environment, only
the changed files rewritten, and `go test` or `cargo test` for each run that the gate made. Only those
commands are timed. Both sides start with the same cold cache.
"""

import io
import itertools
import posixpath
import re
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import assay
from assay.cache import open_cache
from assay.ecosystems.rust import steps as rust
from assay.environments import Environment
from assay.gate import Checker, lay_tests
from assay.gate.work_trees import Staged
from assay.history import ObjectStore, Snapshot, open_repository
from assay.records.task import CheckPlan
from assay.sandbox import STATE, WORK, Archive, Job, open_sandbox
from benchmarks.common import assay_command, mine_arguments, timed

ROOMY = {"seconds": 7200, "memory_mb": 8192, "disk_mb": 8192}


class Run(NamedTuple):
    environment: Environment
    plan: CheckPlan
    archive: bytes  # the files that differ from the run before it
    removed: list[str]
    command: str


def go_test(plan: CheckPlan, project: Snapshot) -> str:
    text = "\n".join(map(project.text, plan.selection))
    names = "|".join(re.findall(r"^func ((?:Test|Example|Fuzz)\w*)\(", text, re.M))
    packages = sorted({f"./{posixpath.dirname(path)}" for path in plan.selection})
    return shlex.join(["go", "test", "-json", "-count=1", "-vet=off", "-run", f"^({names})$", *packages])


def cargo_test(plan: CheckPlan, project: Snapshot) -> str:
    """The same crates, features and filters as the install step, which names them after `compile`."""
    step = rust.compile_tests(plan, replace(project, folder=""))
    assert step
    calls = (shlex.split(line) for line in step.script.splitlines() if line.startswith("compile "))
    return (
        "; ".join(shlex.join(["cargo", "test", *call[4:], "--", *call[3].split()]) for call in calls) or ":"
    )


BARE_COMMANDS = {"go": go_test, "rust": cargo_test}


def record_runs(repo: str, out: Path, options: dict) -> list[Run]:
    """A first mine, which also builds the environments."""
    runs: list[Run] = []
    last: dict[str, str] = {}
    check = Checker.check

    def recording(checker: Checker, plan: CheckPlan, environment: Environment, tree: str, **keywords):
        store: ObjectStore = checker._store
        laid = lay_tests(store, plan.protected, plan.test_tree, tree)
        deltas = store.compare(last.get(environment.key, store.empty_tree), laid)
        last[environment.key] = laid
        changed = store.edit(store.empty_tree, {delta.path: delta.new for delta in deltas if delta.new})
        command = BARE_COMMANDS[environment.lock.ecosystem](plan, Snapshot(store, laid, plan.project))
        removed = [delta.path for delta in deltas if not delta.new]
        runs.append(Run(environment, plan, store.archive(changed), removed, command))
        return check(checker, plan, environment, tree, **keywords)

    with mock.patch.object(Checker, "check", recording):
        assay.mine(repo, out, **options, jobs=1)
    return runs


def floor_job(checker: Checker, runs: list[Run]) -> Job:
    """The runs share an environment."""
    script, inputs = [], []
    for number, run in enumerate(runs):
        inputs.append(Archive(f"{STATE}/in/{number}", run.archive))
        script += [
            f"cd {WORK}; rm -f -- {shlex.join(run.removed)}; cp -r {inputs[-1].target}/. .",
            f"cd ./{shlex.quote(run.plan.project)}; date +'from %s.%N'",
            f"{{ {run.command}; }} >/tmp/printed 2>&1; status=$?",
            'date +"to %s.%N $status"',
        ]
    plan = runs[0].plan
    bare = plan.model_copy(
        update={"project": "", "command": "\n".join(script), "limits": plan.limits.model_copy(update=ROOMY)}
    )
    job = checker.test_job(
        bare, runs[0].environment, Staged(None, (Archive(WORK, runs[0].archive),), ""), None
    )
    return replace(job, inputs=(*job.inputs, *inputs))


def main() -> None:
    repo, options, flags = mine_arguments(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        runs = record_runs(repo, Path(folder, "first"), options)
        mining = timed(*assay_command("mine", repo, "--out", Path(folder, "timed"), "--jobs=1", *flags))
    runs.sort(key=lambda run: run.environment.key)
    spans = []
    with (
        open_cache() as cache,
        open_sandbox(cache, options["sandbox"]) as sandbox,
        open_repository(repo, cache) as repository,
    ):
        checker = Checker(cache, sandbox, repository.store)
        for _, group in itertools.groupby(runs, key=lambda run: run.environment.key):
            log = sandbox.run(floor_job(checker, list(group)), io.BytesIO()).log
            spans += re.findall(r"from (\S+)\nto (\S+) (\d+)", log)
    assert len(spans) == len(runs), "a sandbox ended early"
    floor = sum(float(end) - float(start) for start, end, _ in spans)
    passing = sum(status == "0" for _, _, status in spans)
    print(
        f"{len(runs)} checks, {passing} of which pass bare: mine {mining.seconds:.1f} s, floor {floor:.1f} s"
    )
    print(f"mine / floor  {mining.seconds / floor:.2f}")


if __name__ == "__main__":
    main()
