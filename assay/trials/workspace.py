"""The workspace that a tool is handed. Its files are a git tree, so no folder outlives a command."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import TYPE_CHECKING

from assay.errors import InputError
from assay.gateway.meter import Meter
from assay.history import Entry, Snapshot
from assay.history.git import decode
from assay.history.store import FILE
from assay.records.sandbox import Ceiling
from assay.sandbox import Finished, Job, Layer
from assay.services.running import require_started, with_servers
from assay.tools.completions import completed
from assay.tools.protocol import is_inside_tree
from assay.tools.specs import ToolSpec
from assay.trials.changes import EXECUTABLE, changed_tree
from assay.trials.tool_sandbox import (
    WorkspaceSpec,
    command_job,
    tool_limits,
    with_forwarder,
    with_given_files,
    with_tool,
)
from assay.workers import WorkerContext

if TYPE_CHECKING:
    from assay.gateway.server import Gateway


class AttemptEnded(BaseException):
    """Unwinds a tool that is out of time or money. Like SystemExit, it passes a tool's `except Exception`."""


@dataclass
class ToolRun:
    """One try by a tool: what it was given, and what it has done so far."""

    meter: Meter
    tree: str = ""  # empty for a try that was lost to an error
    prompt: str = ""
    trial: int = 1
    seconds: float = 0
    logs: list[str] = field(default_factory=list)
    ceiling: Ceiling | None = None
    exit_code: int | None = None
    crash: str | None = None  # what a Python tool raised
    well_formed: bool | None = None
    edit_format: str | None = None
    completion: str | None = None
    transcript: str | None = None
    dropped: tuple[str, ...] = ()
    excess: str = ""  # the limit on a change's size that it went past
    silence: float | None = None  # of the quietest model call that was open when it ended

    @property
    def log(self) -> str:
        return "\n".join(self.logs)


class SandboxWorkspace:
    """See `assay.tools.protocol.Workspace`. It writes what happens into `run`."""

    def __init__(
        self,
        context: WorkerContext,
        spec: WorkspaceSpec,
        tool: ToolSpec,
        gateway: "Gateway | None",
        run: ToolRun,
    ) -> None:
        self._context, self._store = context, context.store
        self._spec = with_given_files(spec, tool.files, context.store)
        self._tool, self._gateway, self._run = tool, gateway, run
        self.task_id, self.failing_test_files = spec.task_id, spec.failing_test_files
        self.trial, self.prompt = run.trial, run.prompt
        self.well_formed: bool | None = None
        self.edit_format: str | None = None
        self.start: str | None = None
        if spec.listing and spec.listing.function:
            self.start = decode(Snapshot(self._store, spec.start_tree).read(spec.listing.editable[0]) or b"")
        self._started = time.monotonic()
        self._our_seconds = 0.0

    @property
    def seconds(self) -> float:
        """The tool's own time: starting containers, filling caches and backing off are not charged to it."""
        return max(time.monotonic() - self._started - self._our_seconds - self._run.meter.clock.waited(), 0)

    def files(self) -> dict[str, bytes]:
        entries = self._store.entries(self._run.tree)
        plain = {path: entry.oid for path, entry in entries.items() if entry.mode in (FILE, EXECUTABLE)}
        return dict(zip(plain, self._store.read_many(list(plain.values())), strict=True))

    def is_test(self, path: str) -> bool:
        return self._spec.is_test(path)

    def write(self, path: str, content: bytes | None) -> None:
        if not is_inside_tree(path):
            raise ValueError(f"{path!r} is not a path inside the repository")
        old = self._store.entries(self._run.tree).get(path)
        mode = EXECUTABLE if old and old.mode == EXECUTABLE else FILE
        entry = None if content is None else Entry(mode, self._store.write(content))
        self._run.tree = self._store.edit(self._run.tree, {path: entry})

    def complete(self, completion: str) -> None:
        listing = self._spec.listing
        if self.start is None or listing is None or listing.function is None:
            raise InputError(f"A tool gave a completion, but {self.task_id} has no function to complete.")
        if not isinstance(completion, str):
            raise TypeError(f"a completion must be text, not {type(completion).__name__}")
        self._run.completion = completion
        if completion.strip():
            text = completed(self.start, listing.language, listing.function, completion)
            self.write(listing.editable[0], text.encode(errors="surrogatepass"))

    def log(self, text: str) -> None:
        self._run.logs.append(text)

    def ask(self, prompt: str) -> str | None:
        if self._gateway is None:
            raise InputError("A tool asked its model, and has none.", "Give the tool a `model` attribute.")
        answer = self._gateway.ask(prompt, self.seconds_left(), self._context.cache.cancellation)
        self.seconds_left()
        return answer

    def run(
        self,
        command: str,
        *,
        variables: Mapping[str, str] = MappingProxyType({}),
        inputs: Mapping[str, bytes] = MappingProxyType({}),
        layers: Sequence[Layer] = (),
    ) -> Finished:
        limits = tool_limits(self._spec.job.limits, self.seconds_left(), self._tool.model is not None)
        run, started = self._run, time.monotonic()
        seen = self._tool.files.laid_over(self._store, run.tree)
        job = command_job(self._spec, self._store.archive(seen), self.prompt, command, inputs)
        with ExitStack() as stack:
            job = self._connected(with_tool(job, variables, tuple(layers), limits), stack)
            output = stack.enter_context(tempfile.TemporaryFile(dir=self._store.folder))
            finished = self._context.sandbox.run(with_servers(job, self._spec.servers), output)
            if finished.ceiling is not Ceiling.TIME:  # a tool may have left itself too little
                require_started(finished, self._spec.servers)
            self.log(finished.log)
            if finished.collected:
                output.seek(0)
                left, ignored, run.excess = changed_tree(self._store, seen, output, self._spec.ignored_files)
                run.tree, covered = self._tool.files.taken_off(self._store, run.tree, seen, left)
                run.dropped += (*ignored, *covered)
        self._our_seconds += time.monotonic() - started - finished.seconds
        run.exit_code = finished.exit_code
        run.ceiling = finished.ceiling or (None if finished.collected else Ceiling.OUTPUT)
        self._check_ended()
        return finished

    def seconds_left(self) -> float:
        left = self._tool.seconds - self.seconds
        if left <= 0:
            self._run.ceiling = self._run.ceiling or Ceiling.TIME
        self._check_ended()
        return left

    def _check_ended(self) -> None:
        if self._run.ceiling or self._run.excess or self._run.meter.stopped.is_set():
            raise AttemptEnded

    def _connected(self, job: Job, stack: ExitStack) -> Job:
        """To the tool's model, if it has one."""
        if self._gateway is None or self._tool.endpoint is None:
            return job
        perl = self._context.environments.perl(job.root)
        meter, before = self._run.meter, self._run.meter.clock.waited()
        return replace(
            with_forwarder(job, perl, self._tool.endpoint.model),
            channel=stack.enter_context(self._gateway.channel()),
            stop=meter.stopped,
            excused=lambda: meter.clock.waited() - before,
        )
