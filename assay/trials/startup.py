"""Before a run spends on trials, each tool shows that it starts, and that its real endpoint answers it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from assay.errors import AssayError, InputError
from assay.gateway.blame import CONTROL_SECONDS, quote
from assay.gateway.endpoint import Endpoint
from assay.gateway.faults import may_pass
from assay.gateway.meter import Meter, Purse, Stop
from assay.gateway.protocols import APIS
from assay.gateway.protocols.base import SMALL_PROMPT
from assay.gateway.provider import Provider
from assay.records.call import Call, CallResult
from assay.records.sandbox import Ceiling
from assay.tools.command import Command
from assay.tools.roster import ToolSpec
from assay.trials.attempt import Attempt, attempt
from assay.trials.bench import Bench
from assay.trials.exam import Exam
from assay.trials.exams import Exams
from assay.trials.plan import Plan

ANSWER_SECONDS = 180  # a local server may first have to load its model
_START_SECONDS = 5  # for a command with no model: if it is still running then, it has started
_TASKS_TRIED = 3  # since a tool may stumble on one task and be sound
_MOST_CALLS = 3
_NOT_RUN = (126, 127)  # the shell's exit codes
# As the whole of the output, since a pipe or a `;` hides the exit code; or in an interpreter's own words.
_NOT_FOUND = re.compile(
    r"\A[^\n]*: (command )?not found\s*\Z"
    r"|^\S*python[\d.]*: (No module named|can't open file)|requireStack: \[\]",
    re.MULTILINE,
)


class _FirstAnswer(Meter):
    """Lets calls through one at a time, and ends the tool as soon as its model has answered or refused."""

    def __init__(self, ledger: Path, purse: Purse, model: str) -> None:
        super().__init__(ledger, purse, None, model)
        self._delivered = 0

    def reserve(self, call_id: str, dollars: float) -> bool:
        return not self._reserved and super().reserve(call_id, dollars)

    def delivered(self, call: Call) -> None:
        super().delivered(call)
        self._delivered += 1
        settled = _is_accepted(call) or may_pass(
            call.status
        )  # a refused request may be mended and sent again
        if (settled and self._model in (call.model, "")) or self._delivered >= _MOST_CALLS:
            self.halt(Stop.CHECKED)


@dataclass(frozen=True)
class Startup:
    bench: Bench
    plan: Plan
    exams: Exams

    def check(self, entrant: ToolSpec, provider: Provider) -> None:
        """Leaves in `provider` a request that is known to be good."""
        is_command = isinstance(entrant.tool, Command) and entrant.info.role != "control"
        for exams in self._by_ecosystem() if is_command else ():
            self._start_on_any(entrant, provider, exams)
        if entrant.endpoint and provider.known_good is None:
            seconds = min(max(entrant.seconds, CONTROL_SECONDS), ANSWER_SECONDS)
            self.call(entrant.info.name, entrant.endpoint, provider, seconds, asks=not is_command)

    def call(
        self,
        name: str,
        endpoint: Endpoint,
        provider: Provider,
        seconds: float = ANSWER_SECONDS,
        asks: bool = False,
    ) -> None:
        """For whatever made no call of its own. With `asks`, the call has the form of `Workspace.ask`."""
        from assay.gateway.server import open_gateway

        api = APIS[endpoint.protocol]
        path, body = (
            api.question(endpoint.model, SMALL_PROMPT, endpoint.max_output_tokens)
            if asks
            else api.small_request(endpoint.model)
        )
        # A command may add the version that its endpoint's address lacks.
        for tried in dict.fromkeys((path, path if asks or path.startswith("/v1") else f"/v1{path}")):
            meter = self._meter(provider, endpoint)
            with open_gateway(endpoint, self.bench.prices, meter, provider) as gateway:
                gateway.post(tried, body, seconds, self.bench.cache.cancellation)
            if meter.last is None or meter.last.status != 404:
                break
        if not (meter.last and _is_accepted(meter.last)) and meter.stop is not Stop.RUN_BUDGET:
            raise _refusal(name, meter) or _stop(name, f"no reply in {seconds:g} s")

    def _by_ecosystem(self) -> Iterator[Iterator[Exam]]:
        """A command that needs Python may start on one task's toolchain, and not on another's."""
        suite, groups = self.plan.suite, defaultdict(list)
        ecosystems = {task.environment: task for task in self.plan.tasks.values()}
        names = {key: suite.lock(task).ecosystem for key, task in ecosystems.items()}
        for task in self.plan.tasks.values():
            groups[names[task.environment]].append(task.id)
        for tasks in groups.values():
            yield islice(
                (exam for exam in map(self.exams.get, tasks) if isinstance(exam, Exam)), _TASKS_TRIED
            )

    def _start_on_any(self, entrant: ToolSpec, provider: Provider, exams: Iterator[Exam]) -> None:
        complaints = []
        seconds = min(entrant.seconds, ANSWER_SECONDS if entrant.endpoint else _START_SECONDS)
        for exam in exams:
            meter, stage = self._meter(provider, entrant.endpoint), exam.stage
            done = attempt(
                self.bench,
                replace(entrant, seconds=seconds),
                stage,
                stage.tree,
                SMALL_PROMPT,
                meter,
                provider,
            )
            complaint = _refusal(entrant.info.name, meter) or _no_start(entrant, meter, done, stage.tree)
            if complaint is None:
                return
            complaints.append(complaint)
            if meter.stop is Stop.PROVIDER or (meter.last and meter.last.status == 429):
                break
        if complaints:
            raise complaints[0]

    def _meter(self, provider: Provider, endpoint: Endpoint | None) -> Meter:
        return _FirstAnswer(provider.ledger or Path(), self.bench.purse, endpoint.model if endpoint else "")


def _is_accepted(call: Call) -> bool:
    """A request that is too long has still passed the key, the model's name and the parameters."""
    return call.result is CallResult.ANSWERED or call.overflow


def _refusal(name: str, meter: Meter) -> AssayError | None:
    if meter.stop is Stop.PROVIDER:
        return _stop(name, meter.cause)
    return _stop(name, quote(meter.last)) if meter.last and not _is_accepted(meter.last) else None


def _stop(name: str, cause: str) -> AssayError:
    return AssayError(
        f"The endpoint of {name} did not answer a first small call ({cause})",
        "Check its endpoint, model, protocol, key and headers, then try again. No trial was started.",
    )


def _no_start(entrant: ToolSpec, meter: Meter, done: Attempt, tree: str) -> InputError | None:
    refused = [call for call in meter.calls if call.result is CallResult.REFUSED]
    if done.tree != tree or len(meter.calls) > len(refused) or meter.stop or done.ceiling is Ceiling.TIME:
        return None
    crashed = entrant.endpoint is not None and bool(done.exit_code)
    if not (crashed or done.exit_code in _NOT_RUN or _NOT_FOUND.search(done.log)):
        return None
    said = [done.log[-1500:].strip(), *(f"The gateway refused {call.detail}." for call in refused[-1:])]
    return InputError(
        "\n".join([f"{entrant.info.name} did not start (exit code {done.exit_code}):", *filter(None, said)]),
        f"Check [tools.{entrant.info.name}]. A command runs in the task's sandbox, so bring its files with "
        "`folder`. No trial was started.",
    )
