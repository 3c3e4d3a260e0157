"""How a try ended, and whose doing that was."""

from dataclasses import dataclass
from enum import Enum, auto

from assay.gateway.blame import quote
from assay.gateway.meter import Meter, Stop
from assay.gateway.provider import Provider
from assay.records.call import Call, CallResult
from assay.records.run import TrialOutcome
from assay.records.sandbox import Ceiling
from assay.tools.roster import ToolSpec
from assay.trials.attempt import Attempt
from assay.trials.bench import Bench

_CONTROLS = 2  # one could get through a provider that answers only now and then


class Fault(Enum):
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
        return self in (Fault.PROVIDER, Fault.SUSPECT, Fault.SANDBOX, Fault.MACHINE)

    @property
    def pauses_the_run(self) -> bool:
        return self in (Fault.OUTAGE, Fault.PROVIDER, Fault.SUSPECT)


@dataclass(frozen=True)
class Ending:
    outcome: TrialOutcome | None  # None if the tests are to decide
    detail: str = ""  # in that case, what would help to explain a failure
    fault: Fault | None = None
    log: str | None = None

    @classmethod
    def lost(cls, fault: Fault, cause: str, log: str | None = None) -> "Ending":
        return cls(TrialOutcome.HARNESS_ERROR, cause, fault, log)


def ending(
    bench: Bench,
    entrant: ToolSpec,
    provider: Provider,
    meter: Meter,
    done: Attempt,
    *,
    edited: bool,
    repeated: bool,
) -> Ending:
    """A lost try is void whatever it wrote, as keeping its successes alone would flatter the tool."""
    if lost := _by_stop(meter, entrant) or _by_control(bench, entrant, provider, meter, done, repeated):
        return lost
    outcome, why = _by_limit(meter, entrant, done)
    if not (edited or outcome):
        why = f"It changed nothing{f' and exited with {done.exit_code}' if done.exit_code else ''}."
    return Ending(outcome, " ".join(filter(None, (why, *_remarks(meter, edited)))))


def _by_stop(meter: Meter, entrant: ToolSpec) -> Ending | None:
    if meter.stop is Stop.RUN_BUDGET:
        return Ending(TrialOutcome.OVER_BUDGET, "The whole run's budget ran out.", Fault.RUN_BUDGET)
    if meter.stop is Stop.TRIAL_BUDGET:
        return Ending(
            TrialOutcome.OVER_BUDGET, f"It spent over its ${entrant.info.budget_usd:g} for a trial."
        )
    if meter.stop is Stop.PROVIDER:
        return Ending.lost(Fault.OUTAGE, f"The provider failed ({meter.cause})")
    if meter.gave_up:
        return Ending.lost(
            Fault.PROVIDER, "The tool gave up on a call that waited for the provider or the budget."
        )
    return None


def _by_control(
    bench: Bench, entrant: ToolSpec, provider: Provider, meter: Meter, done: Attempt, repeated: bool
) -> Ending | None:
    from assay.gateway.server import open_gateway

    last = meter.last
    failed = last if last and last.result is not CallResult.ANSWERED else None
    abandoned = any(call.result is CallResult.OPEN for call in meter.calls)
    hung = done.silence is not None and (abandoned or done.ceiling is Ceiling.TIME)
    if entrant.endpoint is None or not (failed or hung):
        return None
    with open_gateway(entrant.endpoint, bench.prices, meter, provider) as gateway:
        for _ in range(_CONTROLS):
            if outage := gateway.control():
                return Ending.lost(Fault.PROVIDER, f"The provider failed a control request ({quote(outage)})")
    if stopped := _by_stop(meter, entrant):  # the controls could not be paid for
        return stopped
    if repeated:
        return None
    if failed and failed.result is CallResult.PROVIDER_FAULT and not failed.overflow:
        return Ending.lost(Fault.SUSPECT, f"The provider's last reply failed ({quote(failed)})")
    if hung and (done.silence or 0) > done.seconds / 2 and not _answered_since_hanging(meter, done):
        return Ending.lost(Fault.SUSPECT, f"The provider left a call unanswered for {done.silence:.0f} s.")
    return None


def _answered_since_hanging(meter: Meter, done: Attempt) -> bool:
    """A tool that asked again and finished in time has lost nothing."""
    return done.ceiling is not Ceiling.TIME and meter.calls[-1].result is CallResult.ANSWERED


def _by_limit(meter: Meter, entrant: ToolSpec, done: Attempt) -> tuple[TrialOutcome | None, str]:
    if meter.stop is Stop.FAILING:
        return TrialOutcome.FAILED, "It was ended because its model calls kept failing."
    if done.excess:
        return TrialOutcome.FAILED, done.excess
    if done.ceiling is Ceiling.TIME:
        return TrialOutcome.TIMED_OUT, f"It was still running after {entrant.seconds:g} s."
    if done.ceiling:
        return TrialOutcome.FAILED, f"It hit the sandbox's {done.ceiling} ceiling."
    if done.crash:
        return TrialOutcome.FAILED, f"It raised {done.crash}"[:500]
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
