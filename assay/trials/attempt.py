"""One attempt by one tool. Controls, presets, commands and Python tools all come through here."""

import traceback
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from assay.errors import AssayError, DiskFullError
from assay.gateway.meter import Meter
from assay.gateway.provider import Provider
from assay.records.sandbox import Ceiling, Limits
from assay.tools.command import Command
from assay.tools.controls import GroundTruth
from assay.tools.naive import Naive
from assay.tools.presets.install import runtime
from assay.tools.roster import ToolSpec
from assay.trials.bench import Bench
from assay.trials.workspace import AttemptEnded, ModelLink, SandboxWorkspace, Stage

# An agent runs beside the project's tests, which were mined with the task's limits all to themselves.
_AGENT_MEMORY_MB, _AGENT_PROCESSES = 2048, 512


@dataclass(frozen=True)
class Attempt:
    tree: str
    seconds: float
    log: str
    ceiling: Ceiling | None = None
    exit_code: int | None = None
    crash: str | None = None  # what a Python tool raised
    well_formed: bool | None = None
    edit_format: str | None = None
    completion: str | None = None
    dropped: tuple[str, ...] = ()
    excess: str = ""  # the limit on a change's size that it went past
    silence: float | None = None  # of the quietest model call that was open when it ended


def attempt(
    bench: Bench,
    entrant: ToolSpec,
    stage: Stage,
    tree: str,
    prompt: str,
    meter: Meter,
    provider: Provider | None = None,
) -> Attempt:
    stage = replace(stage, job=replace(stage.job, limits=_limits(stage.job.limits, entrant)))
    crash = None
    with ExitStack() as stack:
        link = _link(bench, entrant, meter, provider, stack)
        workspace = SandboxWorkspace(stage, bench.sandbox, bench.store, link, tree, prompt)
        try:
            entrant.tool.attempt(workspace)
            workspace.seconds_left()  # Python code cannot be killed, but overrunning still fails it
        except AttemptEnded:
            pass
        except (Exception, SystemExit) as error:
            if isinstance(error, AssayError) or isinstance(entrant.tool, Command | GroundTruth | Naive):
                raise  # that code is ours
            if DiskFullError.explains(error):
                raise
            crash = f"{type(error).__name__}: {error}"
            workspace.log(traceback.format_exc())
        seconds, silence = workspace.seconds, meter.silence()
    return Attempt(
        workspace.tree,
        seconds,
        "\n".join(workspace.logs),
        workspace.ceiling,
        workspace.exit_code,
        crash,
        workspace.well_formed,
        workspace.edit_format,
        workspace.completion,
        tuple(workspace.dropped),
        workspace.excess,
        silence,
    )


def _limits(limits: Limits, entrant: ToolSpec) -> Limits:
    changes: dict[str, float] = {"seconds": entrant.seconds}
    if entrant.model:
        changes["memory_mb"] = limits.memory_mb + _AGENT_MEMORY_MB
        changes["processes"] = limits.processes + _AGENT_PROCESSES
    return limits.model_copy(update=changes)


def _link(
    bench: Bench, entrant: ToolSpec, meter: Meter, provider: Provider | None, stack: ExitStack
) -> ModelLink | None:
    if entrant.endpoint is None:
        return None
    from assay.gateway.server import open_gateway

    gateway = stack.enter_context(open_gateway(entrant.endpoint, bench.prices, meter, provider))
    return ModelLink(
        gateway,
        entrant.endpoint.model,
        partial(runtime, "python", bench.cache, bench.environments),
        meter.stopped,
        meter.waited,
        bench.cache.cancellation,
    )
