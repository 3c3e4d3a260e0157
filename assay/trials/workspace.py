"""The workspace that a tool is handed. Its files are a git tree, so no folder outlives a command."""

import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from assay.cancellation import Cancellation
from assay.errors import InputError
from assay.gateway.endpoint import PLACEHOLDER_KEY
from assay.gateway.inside import relay
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.git import decode
from assay.history.store import FILE
from assay.records.benchmark import Listing
from assay.records.sandbox import Ceiling
from assay.sandbox import STATE, WORK, Archive, Finished, Job, Layer, Sandbox, pack
from assay.tools.completions import completed
from assay.tools.paths import is_inside_tree
from assay.tools.protocol import INPUT
from assay.trials.changes import EXECUTABLE, before_command, changed_tree, collect_command
from assay.trials.litter import Litter

if TYPE_CHECKING:
    from assay.gateway.server import Gateway

RELAY_PORT = 18471
_OURS = f"{STATE}/trial"
_COLLECT_MB = 512


class AttemptEnded(BaseException):
    """Unwinds a tool that is out of time or money. Like SystemExit, it passes a tool's `except Exception`."""


@dataclass(frozen=True)
class Stage:
    """What every trial of one task starts from."""

    task_id: str
    tree: str
    git_folder: Callable[[], bytes]
    litter: Litter
    job: Job  # the project's environment; its command activates it
    failing_test_files: tuple[str, ...]
    is_test: Callable[[str], bool]
    trial: int = 1
    listing: Listing | None = None  # for a task of a public benchmark


@dataclass(frozen=True)
class ModelLink:
    gateway: "Gateway"
    model: str
    python: Callable[[], Layer]  # runs the relay, whatever the project's language
    stopped: threading.Event
    waited: Callable[[], float]  # the seconds for which the gateway has held its calls
    cancellation: Cancellation


class SandboxWorkspace:
    def __init__(
        self,
        stage: Stage,
        sandbox: Sandbox,
        store: ObjectStore,
        link: ModelLink | None,
        tree: str,
        prompt: str,
    ) -> None:
        self.task_id, self.failing_test_files = stage.task_id, stage.failing_test_files
        self.trial = stage.trial
        self.prompt = prompt
        self.tree = tree
        self.well_formed: bool | None = None
        self.edit_format: str | None = None
        self.completion: str | None = None
        self.ceiling: Ceiling | None = None
        self.exit_code: int | None = None
        self.logs: list[str] = []
        self.dropped: dict[str, None] = {}
        self.excess = ""
        self._stage, self._sandbox, self._store, self._link = stage, sandbox, store, link
        self.start: str | None = None
        if stage.listing and stage.listing.function:
            self.start = decode(Snapshot(store, stage.tree).read(stage.listing.editable[0]) or b"")
        self._started = time.monotonic()
        self._our_seconds = 0.0

    @property
    def seconds(self) -> float:
        """The tool's own time: starting containers, filling caches and backing off are not charged to it."""
        return max(time.monotonic() - self._started - self._our_seconds - self._waited(), 0)

    def _waited(self) -> float:
        return self._link.waited() if self._link else 0

    def files(self) -> dict[str, bytes]:
        entries = self._store.entries(self.tree)
        plain = {path: entry.oid for path, entry in entries.items() if entry.mode in (FILE, EXECUTABLE)}
        return dict(zip(plain, self._store.read_many(list(plain.values())), strict=True))

    def is_test(self, path: str) -> bool:
        return self._stage.is_test(path)

    def write(self, path: str, content: bytes | None) -> None:
        if not is_inside_tree(path):
            raise ValueError(f"{path!r} is not a path inside the repository")
        old = self._store.entries(self.tree).get(path)
        mode = EXECUTABLE if old and old.mode == EXECUTABLE else FILE
        entry = None if content is None else Entry(mode, self._store.write(content))
        self.tree = self._store.edit(self.tree, {path: entry})

    def complete(self, completion: str) -> None:
        listing = self._stage.listing
        if self.start is None or listing is None or listing.function is None:
            raise InputError(f"A tool gave a completion, but {self.task_id} has no function to complete.")
        if not isinstance(completion, str):
            raise TypeError(f"a completion must be text, not {type(completion).__name__}")
        self.completion = completion
        if completion.strip():
            text = completed(self.start, listing.language, listing.function, completion)
            self.write(listing.editable[0], text.encode(errors="surrogatepass"))

    def log(self, text: str) -> None:
        self.logs.append(text)

    def ask(self, prompt: str) -> str | None:
        if self._link is None:
            raise InputError("A tool asked its model, and has none.", "Give the tool a `model` attribute.")
        answer = self._link.gateway.ask(prompt, self.seconds_left(), self._link.cancellation)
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
        seconds, started = self.seconds_left(), time.monotonic()
        with ExitStack() as stack:
            job = self._job(command, seconds, variables, inputs, layers)
            if self._link:
                job = _linked(job, self._link, stack)
            output = stack.enter_context(tempfile.TemporaryFile(dir=self._store.folder))
            finished = self._sandbox.run(job, output)
            self.log(finished.log)
            if finished.collected:
                output.seek(0)
                self.tree, dropped, self.excess = changed_tree(
                    self._store, self.tree, output, self._stage.litter
                )
                self.dropped |= dict.fromkeys(dropped)
        self._our_seconds += time.monotonic() - started - finished.seconds
        self.exit_code = finished.exit_code
        self.ceiling = finished.ceiling or (None if finished.collected else Ceiling.OUTPUT)
        self._check_ended()
        return finished

    def seconds_left(self) -> float:
        left = self._stage.job.limits.seconds - self.seconds
        if left <= 0:
            self.ceiling = self.ceiling or Ceiling.TIME
        self._check_ended()
        return left

    def _check_ended(self) -> None:
        if self.ceiling or self.excess or (self._link and self._link.stopped.is_set()):
            raise AttemptEnded

    def _job(
        self,
        command: str,
        seconds: float,
        variables: Mapping[str, str],
        inputs: Mapping[str, bytes],
        layers: Sequence[Layer],
    ) -> Job:
        stage, base = self._stage, self._stage.job
        ours = {
            "prompt.md": self.prompt.encode(errors="replace"),
            "command": command.encode(errors="surrogateescape"),
        }
        script = (
            "git update-index -q --refresh >/dev/null 2>&1",
            base.command,
            # Some tools start login shells, whose system profile would drop the project's own PATH.
            """echo "export PATH='$PATH'" >~/.profile""",
            before_command(stage.litter),
            f"exec sh {_OURS}/command 3<&- 4>&-",
        )
        return replace(
            base,
            command="\n".join(script),
            limits=base.limits.model_copy(update={"seconds": round(max(seconds, 0.001), 3)}),
            variables={
                **base.variables,
                **variables,
                "ASSAY_PROMPT_FILE": f"{_OURS}/prompt.md",
                "ASSAY_INPUT_DIR": INPUT,
            },
            inputs=(
                Archive(WORK, self._store.archive(self.tree)),
                Archive(f"{WORK}/.git", stage.git_folder()),
                Archive(_OURS, pack(ours)),
                Archive(INPUT, pack(inputs) if inputs else b""),
                *base.inputs,
            ),
            layers=(*base.layers, *layers),
            collect=collect_command(stage.litter),
            collect_mb=_COLLECT_MB,
        )


def _linked(job: Job, link: ModelLink, stack: ExitStack) -> Job:
    python, before = link.python(), link.waited()
    model = {
        "ASSAY_MODEL_URL": f"http://127.0.0.1:{RELAY_PORT}",
        "ASSAY_MODEL": link.model,
        "ASSAY_API_KEY": PLACEHOLDER_KEY,
    }
    return replace(
        job,
        command=f"{python.target}/bin/python -IS {_OURS}/relay.py {RELAY_PORT}\n{job.command}",
        variables={**job.variables, **model},
        inputs=(*job.inputs, Archive(_OURS, pack({"relay.py": Path(relay.__file__).read_bytes()}))),
        layers=tuple(dict.fromkeys((*job.layers, python))),
        channel=stack.enter_context(link.gateway.channel()),
        stop=link.stopped,
        excused=lambda: link.waited() - before,
    )
