"""`mine --jobs 1` with environments built, over the floor: its test commands back to back in one sandbox.

The floor times only the commands. Putting each tree and its install in place is left out of it.
"""

import io
import re
import shlex
import statistics
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest import mock

import assay
from assay.cache import open_cache
from assay.gate import Checker
from assay.sandbox import HOME, OUT, STATE, WORK, Job, Sandbox, open_sandbox
from benchmarks.common import assay_command, mine_arguments, timed

BATCH = 40  # commands a sandbox, so that their trees fit in it


def record_test_jobs(repo: str, out: Path, options: dict) -> list[Job]:
    """A first mine, which also builds the environments."""
    jobs, make_job = [], Checker.test_job

    def recording(*arguments):
        jobs.append(make_job(*arguments))
        return jobs[-1]

    with mock.patch.object(Checker, "test_job", recording):
        assay.mine(repo, out, **options, jobs=1)
    return jobs


def floor(sandbox: Sandbox, jobs: list[Job]) -> float:
    """The jobs share an environment."""
    script, inputs = [], []
    for number, job in enumerate(jobs):
        script.append(
            f"find {WORK} {OUT} {HOME} /tmp -mindepth 1 -delete; rm -rf {STATE}/venv {STATE}/prefix"
        )
        for index, archive in enumerate(job.inputs):
            inputs.append(replace(archive, target=f"{STATE}/in/{number}/{index}"))
            script.append(f"mkdir -p {archive.target}; cp -a {inputs[-1].target}/. {archive.target}")
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in job.variables.items())
        command = job.command.replace("\nset -- ", "\ndate +'from %s.%N' >&5\nset -- ", 1)
        script.append(f"( {exports}{command}\ndate +'to %s.%N' >&5 ) 5>&1 >/dev/null 2>&1")
    limits = jobs[0].limits.model_copy(update={"seconds": jobs[0].limits.seconds * len(jobs)})
    log = sandbox.run(
        replace(jobs[0], command="\n".join(script), inputs=tuple(inputs), limits=limits), io.BytesIO()
    ).log
    spans = re.findall(r"from (\S+)\nto (\S+)", log)
    assert len(spans) == len(jobs), log
    return sum(float(end) - float(start) for start, end in spans)


def empty_start(sandbox: Sandbox, like: Job) -> float:
    def once() -> float:
        started = time.monotonic()
        sandbox.run(Job("true", like.limits), io.BytesIO())
        return time.monotonic() - started

    return statistics.median(once() for _ in range(9))


def main() -> None:
    repo, options, flags = mine_arguments(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        jobs = record_test_jobs(repo, Path(folder, "first"), options)
        mining = timed(
            *assay_command("mine", repo, "--out", Path(folder, "timed"), "--jobs=1", *flags)
        ).seconds
    by_environment = defaultdict(list)
    for job in jobs:
        by_environment[job.layers].append(job)
    with open_cache() as cache, open_sandbox(cache, options["sandbox"]) as sandbox:
        batches = [
            group[at : at + BATCH] for group in by_environment.values() for at in range(0, len(group), BATCH)
        ]
        bare = sum(floor(sandbox, batch) for batch in batches)
        start = empty_start(sandbox, jobs[0])
    print(f"{len(jobs)} checks: mine {mining:.1f} s, floor {bare:.1f} s, an empty sandbox {start:.3f} s")
    print(f"mine / floor                       {mining / bare:.2f}")
    print(f"mine / (floor + a start a check)   {mining / (bare + start * len(jobs)):.2f}")


if __name__ == "__main__":
    main()
