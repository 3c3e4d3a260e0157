"""The steps of an attempt. Controls, presets, commands and Python tools all come through here."""

import traceback
from contextlib import ExitStack
from enum import Enum, auto
from typing import NamedTuple

from assay.errors import AssayError, DiskFullError
from assay.gateway.ledger import known_cost, models_seen, total_cost, total_tokens
from assay.gateway.meter import Meter
from assay.gateway.prices import Prices
from assay.gateway.provider import Provider
from assay.records.call import CallResult
from assay.records.run import SCORING_RULES, Trial, TrialOutcome
from assay.tools.command import Command
from assay.tools.controls import GroundTruth
from assay.tools.naive import Naive
from assay.tools.specs import ToolSpec
from assay.trials.store import REQUESTS_FILE, Slot
from assay.trials.tool_sandbox import WorkspaceSpec
from assay.trials.worker import TrialWorker
from assay.trials.workspace import AttemptEnded, SandboxWorkspace, ToolRun
from assay.workers import WorkerContext


class HarnessFault(Enum):
    """Why a try says nothing about its tool."""

    OUTAGE = auto()  # the provider has already been waited for
    PROVIDER = auto()
    SUSPECT = auto()  # a reply broke off or hung, which is the tool's only if it happens again
    SANDBOX = auto()
    MACHINE = auto()
    ENVIRONMENT = auto()
    RUN_BUDGET = auto()

    @property
    def may_pass(self) -> bool:
        return self in (
            HarnessFault.PROVIDER,
            HarnessFault.SUSPECT,
            HarnessFault.SANDBOX,
            HarnessFault.MACHINE,
        )

    @property
    def pauses_the_run(self) -> bool:
        return self in (HarnessFault.OUTAGE, HarnessFault.PROVIDER, HarnessFault.SUSPECT)


class Ending(NamedTuple):
    """How a try ended. `endings.py` decides it."""

    outcome: TrialOutcome | None  # None if the tests are to decide
    detail: str = ""  # in that case, what would help to explain a failure
    fault: HarnessFault | None = None
    log: str | None = None

    @classmethod
    def lost(cls, fault: HarnessFault, cause: str, log: str | None = None) -> "Ending":
        return cls(TrialOutcome.HARNESS_ERROR, cause, fault, log)


def unattempted(slot: Slot) -> Trial:
    return Trial(
        task=slot.task,
        tool=slot.tool,
        trial=slot.trial,
        solved=None,
        outcome=TrialOutcome.HARNESS_ERROR,
        cost_usd=None,
        seconds=0,
        attempts=0,
        task_hash="",
        tool_hash="",
    )


def meter_for(worker: TrialWorker, tool: ToolSpec, earlier: Trial) -> Meter:
    budget = tool.info.budget_usd
    left = None if budget is None else budget - _own_cost(earlier)
    return Meter(worker.ledger_file(earlier), worker.budget, left, tool.info.model or "")


def run_tool(
    worker: TrialWorker, tool: ToolSpec, start: WorkspaceSpec, run: ToolRun, provider: Provider | None = None
) -> ToolRun:
    return run_in_workspace(worker.context, worker.plan.prices, tool, start, run, provider)


def run_in_workspace(
    context: WorkerContext,
    prices: Prices,
    tool: ToolSpec,
    start: WorkspaceSpec,
    run: ToolRun,
    provider: Provider | None,
) -> ToolRun:
    """Fills in `run`, which comes with the tree and the prompt to start from."""
    with ExitStack() as stack:
        gateway = None
        if tool.endpoint:
            from assay.gateway.server import open_gateway

            gateway = stack.enter_context(open_gateway(tool.endpoint, prices, run.meter, provider))
        workspace = SandboxWorkspace(context, start, tool, gateway, run)
        try:
            tool.tool.attempt(workspace)
            workspace.seconds_left()  # Python code cannot be killed, but overrunning still fails it
        except AttemptEnded:
            pass
        except (Exception, SystemExit) as error:
            if isinstance(error, AssayError) or isinstance(tool.tool, Command | GroundTruth | Naive):
                raise  # that code is ours
            if DiskFullError.explains(error):
                raise
            run.crash = f"{type(error).__name__}: {error}"
            workspace.log(traceback.format_exc())
        run.seconds, run.silence = workspace.seconds, run.meter.clock.silence()
        run.well_formed, run.edit_format = workspace.well_formed, workspace.edit_format
    if gateway:
        run.transcript = gateway.recorder.finish(tool.info.name, tool.info.version, tool.info.model)
    return run


def attempt_record(
    worker: TrialWorker, tool: ToolSpec, earlier: Trial, run: ToolRun, ending: Ending
) -> Trial:
    """Adds this attempt to the trial's earlier ones."""
    # With those of earlier tries, which a killed command or a lost worker may have made.
    calls = worker.budget.ledger.calls(worker.ledger_file(earlier)) if tool.model else []
    # What a command with no model behind the gateway costs is not known to be nothing.
    metered = tool.model is not None or tool.info.role == "control"
    own = [] if ending.fault else run.meter.calls
    forms = [form for form in (earlier.well_formed, run.well_formed) if form is not None]
    return Trial(
        task=earlier.task,
        tool=earlier.tool,
        trial=earlier.trial,
        solved=None if ending.fault or ending.outcome is None else False,
        outcome=ending.outcome or TrialOutcome.HARNESS_ERROR,
        detail=ending.detail,
        cost_usd=total_cost(calls) if metered else None,
        lost_usd=max(round(known_cost(calls) - known_cost(own) - _own_cost(earlier), 10), 0),
        cost_estimated=any(call.estimated for call in calls),
        seconds=round((earlier.seconds or 0) + run.seconds, 3),
        tokens=total_tokens(calls),
        models=models_seen(calls),
        attempts=earlier.attempts + 1,
        well_formed=all(forms) if forms else None,
        edit_format=run.edit_format or earlier.edit_format,
        rules=SCORING_RULES,
        provider_faults=sum(call.result is CallResult.PROVIDER_FAULT for call in calls),
        context_overflows=earlier.context_overflows + run.meter.overflows,
        cut_replies=earlier.cut_replies + run.meter.cut_replies,
        dropped=tuple(dict.fromkeys((*earlier.dropped, *run.dropped))),
        task_hash=worker.plan.tasks[earlier.task].content_hash,
        tool_hash=tool.info.content_hash,
        requests=f"{Slot.of(earlier).folder}/{REQUESTS_FILE}" if calls else None,
    )


def _own_cost(trial: Trial) -> float:
    """Tries lost to faults are paid for, but do not count against the tool's own budget."""
    return trial.cost_usd - trial.lost_usd if trial.cost_usd else 0
