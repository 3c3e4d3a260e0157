"""Before a run spends on trials, each tool shows that it starts, and that its real endpoint answers it.

A tool that does not would score 0 on every task, and that 0 would look like a finding.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from assay.errors import AssayError, InputError
from assay.gateway.blame import CONTROL_SECONDS, quote
from assay.gateway.endpoint import Endpoint
from assay.gateway.faults import may_pass
from assay.gateway.meter import Meter, RunBudget, Stop
from assay.gateway.protocols import APIS
from assay.gateway.protocols.base import SMALL_PROMPT
from assay.gateway.provider import Provider
from assay.history import Entry, Snapshot
from assay.history.store import FILE
from assay.records.call import Call, CallResult
from assay.records.sandbox import Ceiling, Limits
from assay.sandbox import Job
from assay.tools.command import Command
from assay.tools.presets.scripted_edit import writing
from assay.tools.specs import ToolSpec
from assay.trials.attempt import run_tool
from assay.trials.ignored_files import IgnoredFiles
from assay.trials.prepare import EnvironmentBuildError, PreparedTask
from assay.trials.store import JUDGE_FILE, REQUESTS_FILE
from assay.trials.tool_sandbox import WorkspaceSpec, git_folder
from assay.trials.worker import TrialWorker
from assay.trials.workspace import ToolRun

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
_PREFLIGHT_LIMITS = Limits(seconds=180, memory_mb=1024, cpus=2, processes=512, disk_mb=1024, output_mb=16)
_PATH, _TEXT = "greeting.txt", "hello\n"


def preflight(worker: TrialWorker, name: str) -> None:
    """Installs a tool. A preset must then edit a file for a scripted model, which costs nothing."""
    worker.preflights[name].get(lambda: _edit_a_file(worker, worker.installed_tool(name)))


def check_start(worker: TrialWorker, name: str) -> None:
    """Leaves in the tool's provider a request that is known to be good."""
    worker.start_checks[name].get(lambda: _start(worker, worker.installed_tool(name)))


def check_if_new_worker(worker: TrialWorker, name: str) -> None:
    """A worker that joined late has missed both checks. On any other this does nothing."""
    preflight(worker, name)
    check_start(worker, name)


def check_judge(worker: TrialWorker, name: str) -> None:
    if worker.judge:
        _first_call(worker, name, worker.judge.endpoint, worker.provider(JUDGE_FILE))


def _edit_a_file(worker: TrialWorker, tool: ToolSpec) -> None:
    preset, command, store = tool.preset, tool.tool, worker.context.store
    if preset is None or tool.endpoint is None or not isinstance(command, Command):
        return
    from assay.gateway.scripted.server import scripted_model

    tree = store.edit(store.empty_tree, {_PATH: Entry(FILE, store.write(b"replace this\n"))})
    root = worker.plan.suite.lock(next(iter(worker.plan.tasks.values()))).root
    start = WorkspaceSpec(
        task_id="preflight",
        start_tree=tree,
        git_folder=git_folder(store, tree),
        ignored_files=IgnoredFiles(Snapshot(store, tree)),
        job=Job("true", _PREFLIGHT_LIMITS, root=root),
        is_test=lambda path: False,
    )
    # Not strict, as the user's endpoint may take what the model's maker refuses. The start check finds out.
    with (
        scripted_model(writing(preset, _PATH, _TEXT), strict=False) as model,
        worker.context.cache.temporary() as folder,
    ):
        scripted = replace(
            tool,
            tool=replace(command, arguments=(*command.arguments, *preset.preflight.arguments)),
            endpoint=Endpoint(model.url, tool.endpoint.model),
            seconds=_PREFLIGHT_LIMITS.seconds,
        )
        meter = Meter(folder / REQUESTS_FILE, RunBudget())
        run = run_tool(worker, scripted, start, ToolRun(meter, tree, f"Make {_PATH} hold the word {_TEXT}"))
    if Snapshot(store, run.tree).text(_PATH) != _TEXT:
        refusals = "".join(f"\nThe gateway refused {call.detail}." for call in meter.calls if call.detail)
        raise AssayError(
            f"{tool.info.name} did not edit a file when a scripted model told it to "
            f"({len(model.questions)} model calls).{refusals}\n{run.log[-1500:].strip()}",
            f"Check `arguments` and `variables` under [tools.{tool.info.name}]. Nothing has been spent.",
        )


def _start(worker: TrialWorker, tool: ToolSpec) -> None:
    provider = worker.providers[tool.info.name]
    is_command = isinstance(tool.tool, Command) and tool.info.role != "control"
    for tasks in _tasks_by_ecosystem(worker) if is_command else ():
        _start_on_any(worker, tool, provider, tasks)
    if tool.endpoint and provider.known_good is None:
        seconds = min(max(tool.seconds, CONTROL_SECONDS), ANSWER_SECONDS)
        _first_call(worker, tool.info.name, tool.endpoint, provider, seconds, asks=not is_command)


def _tasks_by_ecosystem(worker: TrialWorker) -> list[list[str]]:
    """A command that needs Python may start on one task's toolchain, and not on another's."""
    tasks, groups = worker.plan.tasks.values(), defaultdict(list)
    by_environment = {task.environment: task for task in tasks}
    ecosystems = {key: worker.plan.suite.lock(task).ecosystem for key, task in by_environment.items()}
    for task in tasks:
        groups[ecosystems[task.environment]].append(task.id)
    return list(groups.values())


def _buildable(worker: TrialWorker, tasks: list[str]) -> Iterator[PreparedTask]:
    for task in tasks:
        with suppress(EnvironmentBuildError):
            yield worker.prepared_task(task)


def _start_on_any(worker: TrialWorker, tool: ToolSpec, provider: Provider, tasks: list[str]) -> None:
    complaints = []
    brief = replace(tool, seconds=min(tool.seconds, ANSWER_SECONDS if tool.endpoint else _START_SECONDS))
    for prepared in islice(_buildable(worker, tasks), _TASKS_TRIED):
        meter = _FirstAnswer(provider, worker.budget, tool.endpoint)
        run = run_tool(worker, brief, prepared, ToolRun(meter, prepared.start_tree, SMALL_PROMPT), provider)
        complaint = _refusal(tool.info.name, meter) or _no_start(tool, run, prepared.start_tree)
        if complaint is None:
            return
        complaints.append(complaint)
        if meter.stop is Stop.PROVIDER or (meter.last and meter.last.status == 429):
            break
    if complaints:
        raise complaints[0]


def _first_call(
    worker: TrialWorker,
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
        meter = _FirstAnswer(provider, worker.budget, endpoint)
        with open_gateway(endpoint, worker.plan.prices, meter, provider) as gateway:
            gateway.post(tried, body, seconds, worker.context.cache.cancellation)
        if meter.last is None or meter.last.status != 404:
            break
    if not (meter.last and _is_accepted(meter.last)) and meter.stop is not Stop.RUN_BUDGET:
        raise _refusal(name, meter) or _stop(name, f"no reply in {seconds:g} s")


class _FirstAnswer(Meter):
    """Lets calls through one at a time, and ends the tool as soon as its model has answered or refused."""

    def __init__(self, provider: Provider, run_budget: RunBudget, endpoint: Endpoint | None) -> None:
        super().__init__(provider.ledger_file or Path(), run_budget, None, endpoint.model if endpoint else "")
        self._delivered = 0

    def reserve(self, call_id: str, dollars: float) -> bool:
        return not self.has_call_under_way and super().reserve(call_id, dollars)

    def delivered(self, call: Call) -> None:
        super().delivered(call)
        self._delivered += 1
        # A refused request may be mended and sent again.
        settled = _is_accepted(call) or may_pass(call.status)
        if (settled and self.model in (call.model, "")) or self._delivered >= _MOST_CALLS:
            self.halt(Stop.CHECKED)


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


def _no_start(tool: ToolSpec, run: ToolRun, tree: str) -> InputError | None:
    meter = run.meter
    refused = [call for call in meter.calls if call.result is CallResult.REFUSED]
    if run.tree != tree or len(meter.calls) > len(refused) or meter.stop or run.ceiling is Ceiling.TIME:
        return None
    crashed = tool.endpoint is not None and bool(run.exit_code)
    if not (crashed or run.exit_code in _NOT_RUN or _NOT_FOUND.search(run.log)):
        return None
    said = [run.log[-1500:].strip(), *(f"The gateway refused {call.detail}." for call in refused[-1:])]
    return InputError(
        "\n".join([f"{tool.info.name} did not start (exit code {run.exit_code}):", *filter(None, said)]),
        f"Check [tools.{tool.info.name}]. A command runs in the task's sandbox, so bring its files with "
        "`folder`. No trial was started.",
    )
