"""The sandbox that a tool's command runs in: its files, a `.git` of one commit, and the way to its model."""

import functools
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from assay.gateway.endpoint import PLACEHOLDER_KEY
from assay.history import ObjectStore
from assay.history.git import decode
from assay.records.benchmark import Listing
from assay.records.sandbox import Limits
from assay.sandbox import HOME, STATE, WORK, Archive, Job, Layer, pack
from assay.sandbox.network.channel import forwarder
from assay.services.running import Server
from assay.tools.given_files import GivenFiles
from assay.tools.protocol import INPUT
from assay.trials.changes import before_command, collect_command
from assay.trials.ignored_files import IgnoredFiles

MODEL_ADDRESS = "127.0.0.1:18471"
_OURS = f"{STATE}/trial"
_COLLECT_MB = 512
# An agent runs beside the project's tests, which were mined with the task's limits all to themselves.
_AGENT_MEMORY_MB, _AGENT_PROCESSES = 2048, 512
_PERSON = "Assay <assay@localhost> 946684800 +0000"
_CONFIG = """\
[core]
repositoryFormatVersion = {version}
fileMode = true
[user]
name = Assay
email = assay@localhost
"""


@dataclass(frozen=True, kw_only=True)
class WorkspaceSpec:
    """What every workspace of one task is made from."""

    task_id: str
    start_tree: str
    git_folder: Callable[[], bytes]
    ignored_files: IgnoredFiles
    job: Job  # the project's environment; its command activates it
    servers: tuple[Server, ...] = ()
    set_up: str = ""  # the steps that come before the tests
    is_test: Callable[[str], bool]
    failing_test_files: tuple[str, ...] = ()  # empty when tests are hidden
    listing: Listing | None = None  # for a task of a public benchmark


def with_given_files(start: WorkspaceSpec, files: GivenFiles, store: ObjectStore) -> WorkspaceSpec:
    """Its one commit holds them too, so that git neither shows them as changes nor brings back the old."""
    if not files:
        return start
    job = replace(start.job, inputs=(*start.job.inputs, Archive(HOME, files.home_archive())))
    return replace(start, job=job, git_folder=git_folder(store, files.laid_over(store, start.start_tree)))


def command_job(
    start: WorkspaceSpec, files: bytes, prompt: str, command: str, inputs: Mapping[str, bytes]
) -> Job:
    """Runs the command on a tar file of the workspace, and collects what it wrote."""
    ours = {"prompt.md": prompt.encode(errors="replace"), "command": command.encode(errors="surrogateescape")}
    script = (
        "git update-index -q --refresh >/dev/null 2>&1",
        start.job.command,
        start.set_up,
        # Some tools start login shells, whose system profile would drop the project's own PATH.
        """printf '\\n%s\\n' "export PATH='$PATH'" >>~/.profile""",
        before_command(start.ignored_files),
        f"exec sh {_OURS}/command 3<&- 4>&-",
    )
    return replace(
        start.job,
        command="\n".join(script),
        inputs=(
            Archive(WORK, files),
            Archive(f"{WORK}/.git", start.git_folder()),
            Archive(_OURS, pack(ours)),
            Archive(INPUT, pack(inputs) if inputs else b""),
            *start.job.inputs,
        ),
        collect=collect_command(start.ignored_files),
        collect_mb=_COLLECT_MB,
    )


def with_tool(job: Job, variables: Mapping[str, str], layers: tuple[Layer, ...], limits: Limits) -> Job:
    ours = {"ASSAY_PROMPT_FILE": f"{_OURS}/prompt.md", "ASSAY_INPUT_DIR": INPUT}
    return replace(
        job, variables={**job.variables, **variables, **ours}, layers=(*job.layers, *layers), limits=limits
    )


def tool_limits(limits: Limits, seconds: float, has_model: bool) -> Limits:
    changes: dict[str, float] = {"seconds": round(max(seconds, 0.001), 3)}
    if has_model:
        changes["memory_mb"] = limits.memory_mb + _AGENT_MEMORY_MB
        changes["processes"] = limits.processes + _AGENT_PROCESSES
    return limits.model_copy(update=changes)


def with_forwarder(job: Job, perl: Layer | None, model: str) -> Job:
    """It carries calls from a local port to the job's channel. `perl` is for a root that has none."""
    variables = {
        "ASSAY_MODEL_URL": f"http://{MODEL_ADDRESS}",
        "ASSAY_MODEL": model,
        "ASSAY_API_KEY": PLACEHOLDER_KEY,
    }
    program = f"{perl.target}/bin/perl" if perl else "perl"
    return replace(
        job,
        command=f"{program} {_OURS}/forward.pl {MODEL_ADDRESS}\n{job.command}",
        variables={**job.variables, **variables},
        inputs=(*job.inputs, Archive(_OURS, pack({"forward.pl": forwarder()}))),
        layers=(*job.layers, perl) if perl else job.layers,
    )


def git_folder(store: ObjectStore, tree: str) -> Callable[[], bytes]:
    """Gives it as a tar file, made when first asked for: a tool that runs no command needs none."""
    return functools.cache(functools.partial(_git_folder, store, tree))


def _git_folder(store: ObjectStore, tree: str) -> bytes:
    """It is made on the host, so that an image without git will do."""
    text = f"tree {tree}\nauthor {_PERSON}\ncommitter {_PERSON}\n\nStart\n"
    commit = decode(
        store.git.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())
    ).strip()
    config = _CONFIG.format(version=int(store.object_format != "sha1"))
    if store.object_format != "sha1":
        config += f"[extensions]\nobjectFormat = {store.object_format}\n"
    files = {
        "HEAD": b"ref: refs/heads/main\n",
        "refs/heads/main": f"{commit}\n".encode(),
        "config": config.encode(),
    }
    with tempfile.TemporaryDirectory(dir=store.folder) as name:
        folder = Path(name)
        # No search for deltas: the pack lives for one trial.
        store.git.run(
            "pack-objects", "--quiet", "--revs", "--window=0", f"{folder}/pack", stdin=f"{commit}\n".encode()
        )
        files |= {f"objects/pack/{path.name}": path.read_bytes() for path in folder.iterdir()}
        store.git.run("read-tree", tree, variables={"GIT_INDEX_FILE": f"{folder}/index"})
        files["index"] = (folder / "index").read_bytes()
    return pack(files)
