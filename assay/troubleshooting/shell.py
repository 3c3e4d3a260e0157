"""`assay shell`: a command or a shell in a commit's sandbox. Nothing that it writes outlives it."""

import io
import os
import shlex
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from assay.cache import Cache
from assay.ecosystems.scripts import inside
from assay.errors import SandboxError
from assay.mining.verdicts import tail
from assay.progress import Progress
from assay.records.sandbox import Ceiling
from assay.sandbox import STATE, WORK, Archive, Finished, Job, open_sandbox, pack
from assay.services.running import ServiceError, require_started, with_servers
from assay.suite import load_suite
from assay.trials.tool_sandbox import git_folder
from assay.troubleshooting.commits import ReopenedCommit, reopen
from assay.troubleshooting.streams import Session, on_terminal
from assay.troubleshooting.workplace import TEST_COMMAND, Workplace, workplace
from assay.workers import WorkerContext

DAY_SECONDS = 24 * 3600.0
TIMED_OUT = 124  # as `timeout` has it
_OURS = f"{STATE}/shell"
_ANY_SHELL = "if command -v bash >/dev/null; then exec bash --noprofile --norc; else exec sh; fi"


@dataclass(frozen=True)
class ShellRequest:
    suite: Path
    commit: str
    command: Sequence[str] = ()
    fixed: bool = False
    repo: str | None = None
    sandbox: str = "auto"
    timeout: float | None = None


def open_shell(request: ShellRequest, cache: Cache, progress: Progress) -> int:
    """Gives the command's exit status."""
    suite = load_suite(request.suite)
    with (
        reopen(suite, request.commit, request.repo, cache) as commit,
        open_sandbox(cache, request.sandbox, suite.manifest.settings.sandbox.kind) as sandbox,
    ):
        context = WorkerContext(cache, sandbox, commit.store)
        tree = commit.solution_tree if request.fixed else commit.test_tree
        place, terminal = workplace(context, commit, tree), on_terminal()
        for note in place.notes:
            progress.note(note)
        if terminal and not request.command:
            progress.note(_greeting(request.fixed, place))
        job = _shell_job(context, request, commit, tree, place, terminal)
        try:
            finished, session = _attend(context, with_servers(job, place.servers), terminal)
            require_started(finished, place.servers)
        except ServiceError as error:
            progress.note(f"{tail(error.log)}\nIt has no services: {error.cause}".strip())
            finished, session = _attend(context, job, terminal)
    if session.reader_left.is_set():
        return 128 + signal.SIGPIPE
    if not session.started.is_set() and not finished.ceiling:
        raise SandboxError(f"The shell did not start. {tail(finished.log)}".strip())
    if finished.ceiling:
        progress.note(f"The sandbox hit its {finished.ceiling} ceiling.")
    if finished.ceiling is Ceiling.TIME:
        return TIMED_OUT
    return 128 + signal.SIGKILL if finished.exit_code is None else finished.exit_code


def _attend(context: WorkerContext, job: Job, terminal: bool) -> tuple[Finished, Session]:
    session = Session(terminal)
    with session.channel() as channel:
        finished = context.sandbox.run(replace(job, channel=channel, stop=session.reader_left), io.BytesIO())
    return finished, session


def _shell_job(
    context: WorkerContext,
    request: ShellRequest,
    commit: ReopenedCommit,
    tree: str,
    place: Workplace,
    terminal: bool,
) -> Job:
    job, store = place.job, context.store
    project = f"{WORK}/{commit.plan.project if commit.plan else ''}"
    inner = (
        f"{{ :\n{place.set_up}\n}} >&2",
        "git update-index -q --refresh >/dev/null 2>&1",
        f"cd {shlex.quote(project)} 2>/dev/null",
        f"exec {shlex.join(request.command)}" if request.command else _ANY_SHELL,
    )
    files = {
        "session.pl": inside(__file__, "session.pl"),
        "command": "\n".join(inner).encode(errors="surrogateescape"),
    }
    perl = context.environments.perl(job.root)
    # Named in full, as a toolchain may put a perl of its own first.
    program = f"{perl.target}/bin/perl" if perl else '"$(command -pv perl)"'
    mode = "terminal" if terminal else "pipes"
    looks = {"TERM": os.environ.get("TERM", "xterm"), "PS1": "(assay) $PWD\\$ "} if terminal else {}
    return replace(
        job,
        command=f"{job.command}\nexec {program} {_OURS}/session.pl {mode} sh {_OURS}/command",
        limits=job.limits.model_copy(update={"seconds": request.timeout or DAY_SECONDS}),
        variables={**looks, **job.variables},
        inputs=(
            Archive(WORK, store.archive(tree)),
            Archive(f"{WORK}/.git", git_folder(store, tree)()),
            Archive(_OURS, pack(files)),
            *job.inputs,
        ),
        layers=(*job.layers, perl) if perl else job.layers,
        collect=":",
    )


def _greeting(fixed: bool, place: Workplace) -> str:
    tree = "the commit, with its fix" if fixed else "the parent with the commit's tests, and no fix"
    tests = f" `{TEST_COMMAND} [FILE]...` runs the tests as the gate does." if place.has_tests else ""
    return f"{WORK} holds {tree}.{tests} There is no network, and nothing is saved."
