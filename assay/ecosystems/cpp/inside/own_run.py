"""Runs what a build by Meson or Make has planned. What a test prints is read outside the sandbox."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from . import autotools, meson
from .by_case import Program
from .ctest import Registered
from .frameworks import framework_of
from .planned import KEPT_CHARACTERS, PlannedRun
from .targets import read

LONGEST_OUTPUT = 8 * 1024 * 1024
OVERRAN = "The test was stopped at its time limit."
Event = list[str | int]


def main(*selection: str) -> int:
    built = json.loads(read(os.environ["ASSAY_BUILT"]))
    for path, time in built["times"].items():  # as the build left them, or make would start again
        with suppress(FileNotFoundError):
            os.utime(path, ns=(time, time), follow_symlinks=False)
    failed = False
    with open(Path(os.environ["ASSAY_REPORT_DIR"], "events.jsonl"), "a") as events:
        for fields in built["runs"]:
            for event in _events(PlannedRun(**fields), built["failure"]):
                print(json.dumps(event), file=events, flush=True)
                if event[0] in ("failed", "unloadable") or (
                    event[0] == "printed" and event[2] not in (0, 77)
                ):
                    failed = True
                    print(f"FAILED {event[1]}\n{str(event[-1])[-KEPT_CHARACTERS:]}\n", flush=True)
    if not built["runs"]:
        print(f"The build has no test target, and no test for {', '.join(selection)}.\n{built['failure']}")
    return int(failed)


def _events(run: PlannedRun, build_failure: str) -> Iterator[Event]:
    if run.id in os.environ.get("ASSAY_SLOW_TESTS", "").splitlines():
        return
    if run.error:
        yield ["unloadable", run.id, run.error]
        return
    if os.path.isfile(run.program) and (framework := framework_of(run.program)):
        environment = [f"{name}={value}" for name, value in run.variables.items()]
        place = Registered(
            run.id, [run.program], {"WORKING_DIRECTORY": run.folder, "ENVIRONMENT": environment}
        )
        program = Program(run.program, run.folder, framework, [place])
        if cases := program.cases():
            for case, status, message in program.run(list(cases)):
                yield [status, f"{run.id}::{case}", "" if status == "passed" else message[-KEPT_CHARACTERS:]]
            return
    exit_code, output = _execute(run)
    yield ["printed", run.id, exit_code, f"{output}\n{build_failure}" if exit_code not in (0, 77) else output]


def _execute(run: PlannedRun) -> tuple[int, str]:
    if run.results:
        Path(run.results).unlink(missing_ok=True)
    # Into a file, as a server that a test leaves running would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        exit_code = _wait_for(run, log)
        log.seek(max(os.fstat(log.fileno()).st_size - LONGEST_OUTPUT, 0))
        output = log.read().decode(errors="replace")
    if exit_code is None:
        return -signal.SIGKILL, f"{output}\n{OVERRAN}"
    if not run.results:
        return exit_code, output
    tool = autotools if run.results.endswith(".trs") else meson
    return tool.verdict(run.results) or (1, output)


def _wait_for(run: PlannedRun, log: IO[bytes]) -> int | None:
    """Its exit status, or None where the check limits each test and it took longer."""
    variables = {**os.environ, "CK_VERBOSITY": "verbose"}  # Check names only failures otherwise
    process = subprocess.Popen(
        run.command,
        cwd=run.folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        process_group=0,
    )
    try:
        return process.wait(float(os.environ.get("ASSAY_TEST_SECONDS", 0)) or None)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return None
