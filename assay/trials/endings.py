"""How a try ended, and whose doing that was. See adr/provider-blame.md."""

from collections.abc import Sequence
from pathlib import Path

from assay.errors import AssayError, SandboxError
from assay.gateway.blame import quote
from assay.gateway.meter import Meter, Stop
from assay.records.call import Call, CallResult
from assay.records.run import TrialOutcome
from assay.records.sandbox import Ceiling
from assay.services.running import ServiceError
from assay.tools.controls import DO_NOTHING
from assay.tools.specs import ToolSpec
from assay.trials.attempt import Ending, HarnessFault, run_tool
from assay.trials.prepare import EnvironmentBuildError, PreparedTask
from assay.trials.worker import TrialWorker
from assay.trials.workspace import ToolRun

_CONTROLS = 2  # one could get through a provider that answers only now and then


def by_run(
    worker: TrialWorker, tool: ToolSpec, run: ToolRun, start_tree: str, earlier: Sequence[HarnessFault | None]
) -> Ending:
    """A lost try is void whatever it wrote, as keeping its successes alone would flatter the tool."""
    if lost := _by_stop(run.meter, tool) or _by_control(worker, tool, run, HarnessFault.SUSPECT in earlier):
        return lost
    outcome, why = _by_limit(tool, run)
    edited = run.tree != start_tree
    if not (edited or outcome):
        why = f"It changed nothing{f' and exited with {run.exit_code}' if run.exit_code else ''}."
    return Ending(outcome, " ".join(filter(None, (why, *_remarks(run.meter, edited)))))


def by_error(error: AssayError) -> Ending:
    if isinstance(error, EnvironmentBuildError | ServiceError):
        return Ending.lost(HarnessFault.ENVIRONMENT, error.cause, error.log)
    fault = HarnessFault.SANDBOX if isinstance(error, SandboxError) else HarnessFault.MACHINE
    return Ending.lost(fault, error.cause)


def by_idle_tool(worker: TrialWorker, tool: ToolSpec, prepared: PreparedTask) -> Ending | None:
    """The control for a tool whose sandbox fell on every try. None if the fault stays ours."""
    if tool.info.role == "control" or not tool.prompted:
        return None  # that code is ours
    idle = ToolRun(Meter(Path(), worker.budget), prepared.start_tree)
    try:
        run_tool(worker, worker.tools[DO_NOTHING.name], prepared, idle)
    except SandboxError:
        return None
    detail = "It brought down its sandbox on every try, where a tool that does nothing does not."
    return Ending(TrialOutcome.FAILED, detail)


def _by_stop(meter: Meter, tool: ToolSpec) -> Ending | None:
    if meter.stop is Stop.RUN_BUDGET:
        return Ending(TrialOutcome.OVER_BUDGET, "The whole run's budget ran out.", HarnessFault.RUN_BUDGET)
    if meter.stop is Stop.TRIAL_BUDGET:
        return Ending(TrialOutcome.OVER_BUDGET, f"It spent over its ${tool.info.budget_usd:g} for a trial.")
    if meter.stop is Stop.PROVIDER:
        return Ending.lost(HarnessFault.OUTAGE, f"The provider failed ({meter.cause})")
    if meter.gave_up:
        return Ending.lost(
            HarnessFault.PROVIDER, "The tool gave up on a call that waited for the provider or the budget."
        )
    return None


def _by_control(worker: TrialWorker, tool: ToolSpec, run: ToolRun, repeated: bool) -> Ending | None:
    from assay.gateway.server import open_gateway

    meter, last = run.meter, run.meter.last
    failed = last if last and last.result is not CallResult.ANSWERED else None
    abandoned = any(call.result is CallResult.OPEN for call in meter.calls)
    hung = run.silence is not None and (abandoned or run.ceiling is Ceiling.TIME)
    if tool.endpoint is None or not (failed or hung):
        return None
    with open_gateway(tool.endpoint, worker.plan.prices, meter, worker.providers[tool.info.name]) as gateway:
        for _ in range(_CONTROLS):
            if outage := gateway.control():
                return Ending.lost(
                    HarnessFault.PROVIDER, f"The provider failed a control request ({quote(outage)})"
                )
    if stopped := _by_stop(meter, tool):  # the controls could not be paid for
        return stopped
    if repeated:
        return None
    if failed and failed.result is CallResult.PROVIDER_FAULT and not failed.overflow:
        return Ending.lost(HarnessFault.SUSPECT, f"The provider's last reply failed ({quote(failed)})")
    if hung and (run.silence or 0) > run.seconds / 2 and not _answered_since_hanging(run):
        return Ending.lost(
            HarnessFault.SUSPECT, f"The provider left a call unanswered for {run.silence:.0f} s."
        )
    return None


def _answered_since_hanging(run: ToolRun) -> bool:
    """A tool that asked again and finished in time has lost nothing."""
    return run.ceiling is not Ceiling.TIME and run.meter.calls[-1].result is CallResult.ANSWERED


def _by_limit(tool: ToolSpec, run: ToolRun) -> tuple[TrialOutcome | None, str]:
    if run.meter.stop is Stop.FAILING:
        return TrialOutcome.FAILED, "It was ended because its model calls kept failing."
    if run.excess:
        return TrialOutcome.FAILED, run.excess
    if run.ceiling is Ceiling.TIME:
        return TrialOutcome.TIMED_OUT, f"It was still running after {tool.seconds:g} s."
    if run.ceiling:
        return TrialOutcome.FAILED, f"It hit the sandbox's {run.ceiling} ceiling."
    if run.crash:
        return TrialOutcome.FAILED, f"It raised {run.crash}"[:500]
    return None, ""


def _remarks(meter: Meter, edited: bool) -> list[str]:
    refused = [
        call for call in meter.calls if call.result is CallResult.REFUSED and not (edited or meter.stop)
    ]
    return [
        *(f"The gateway refused {call.detail}." for call in refused[-1:]),
        _last_call(meter.last),
        f"{meter.cut_replies} of its replies ended at the token limit." if meter.cut_replies else "",
    ]


def _last_call(call: Call | None) -> str:
    if call is None or call.result is CallResult.ANSWERED:
        return ""
    if call.overflow:
        return f"Its last request was over the model's context ({quote(call)})"
    return f"Its last request failed, while the provider answered a control ({quote(call)})"
