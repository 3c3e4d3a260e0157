"""Having a tool look at a lost commit. It runs as in a trial, and all that is taken from it is one file."""

from dataclasses import dataclass, replace
from pathlib import Path

from assay.config import FILE_NAME, ConfigFile
from assay.config.tools import ToolTables
from assay.errors import AssayError, InputError
from assay.gateway.ledger import known_cost
from assay.gateway.meter import Meter, RunBudget, Stop
from assay.gateway.prices import Prices
from assay.gateway.provider import Provider
from assay.history import Snapshot
from assay.records.base import write_atomically
from assay.services.running import ServiceError
from assay.tools.prepare import with_files, with_key
from assay.tools.presets.locking import lock_release
from assay.tools.specs import BUILT_IN, ToolSpec, tool_specs
from assay.trials.attempt import run_in_workspace
from assay.trials.ignored_files import IgnoredFiles
from assay.trials.request import check_prices
from assay.trials.tool_sandbox import WorkspaceSpec, git_folder
from assay.trials.workspace import ToolRun
from assay.troubleshooting.commits import ReopenedCommit
from assay.troubleshooting.proposals import ALLOWED
from assay.troubleshooting.workplace import TEST_COMMAND, workplace
from assay.workers import WorkerContext

_NOT_RUN = (126, 127)  # the shell's exit codes
_PROMPT = """\
The tests of the commit in the current folder do not run in the environment that was worked out for it. \
Find settings under which they do.

{evidence}

You are in that environment, as far as it could be built.{tests} There is no network, so you cannot install \
anything, and nobody answers questions.

Write your settings to {file} in the current folder, under [environment]. No other change is kept. \
Only these keys are taken:
{keys}
"""


@dataclass(frozen=True)
class Answer:
    content: bytes | None  # of the file, if it left one within its limits
    log: str
    cost: float
    fault: str = ""  # why there is no content


class Asker:
    def __init__(self, name: str, config: Path | None, timeout: float | None, budget: float | None) -> None:
        """Bad settings and a missing key are named here, before anything starts."""
        if name in BUILT_IN:
            raise InputError(f"{name} cannot propose settings.", f"Name a tool from {FILE_NAME}.")
        # Only the user's own file: the one in a mined repository could name any command, host or key.
        path = config or Path(FILE_NAME)
        tables = (ConfigFile.read(path) if config or path.exists() else ConfigFile()).validate(ToolTables)
        spec = tool_specs([name], tables, path.parent, timeout)[0]
        self._prices = Prices(tables.prices)
        self.warnings = check_prices([spec.model] if spec.model else [], self._prices, budget)
        self._spec, self._installed = with_key(spec), False
        self.info, self.budget, self._provider = spec.info, RunBudget(budget), Provider()
        models = [each for each in (*tables.tools.values(), tables.baseline, tables.judge) if each]
        self.secrets = {
            name for each in models for name in (each.api_key_env, *each.header_env.values()) if name
        }

    def ask(
        self, context: WorkerContext, commit: ReopenedCommit, evidence: str, ledger: Path, spent: float
    ) -> Answer:
        """`spent` is what earlier attempts at this commit cost; they share the tool's budget for a trial."""
        tool, store = self._tool(context), context.store
        place = workplace(context, commit, commit.solution_tree)
        tree = store.edit(commit.solution_tree, {FILE_NAME: None})
        start = WorkspaceSpec(
            task_id="repair",
            start_tree=tree,
            git_folder=git_folder(store, tree),
            ignored_files=IgnoredFiles(Snapshot(store, tree), wanted={FILE_NAME}),
            job=place.job,
            servers=place.servers,
            set_up=place.set_up,
            is_test=lambda path: False,
        )
        prompt = _PROMPT.format(
            evidence="\n\n".join((evidence, *place.notes)),
            tests=f" `{TEST_COMMAND}` runs the tests." if place.has_tests else "",
            file=FILE_NAME,
            keys="\n".join(f"- {key}: {meaning}" for key, meaning in ALLOWED.items()),
        )
        left = None if tool.info.budget_usd is None else tool.info.budget_usd - spent
        run = ToolRun(Meter(ledger, self.budget, left, tool.info.model or ""), tree, prompt)
        try:
            run_in_workspace(context, self._prices, tool, start, run, self._provider)
        except ServiceError:  # the tool never began, and this may be the very fault to mend
            run_in_workspace(context, self._prices, tool, replace(start, servers=()), run, self._provider)
        content, fault = Snapshot(store, run.tree).read(FILE_NAME), self._fault(run)
        fault = fault or ("" if content else f"It wrote no {FILE_NAME}.")
        return Answer(None if fault else content, f"{prompt}\n{run.log}", known_cost(run.meter.calls), fault)

    def _tool(self, context: WorkerContext) -> ToolSpec:
        if not self._installed:
            spec, cache = self._spec, context.cache
            if spec.preset and spec.preset.lock_in_run:
                lock = cache.scratch / spec.preset.lock_in_run
                write_atomically(lock, lock_release(spec.preset, cache, context.environments))
                spec = replace(spec, lock=lock)
            self._spec, self._installed = with_files(spec, cache, context.environments, context.store), True
        return self._spec

    def _fault(self, run: ToolRun) -> str:
        name, meter = self.info.name, run.meter
        if meter.stop is Stop.PROVIDER:
            raise AssayError(f"The provider of {name} failed ({meter.cause})", "Repeat the command later.")
        if run.exit_code in _NOT_RUN and not meter.calls:
            raise InputError(f"{name} did not start:\n{run.log[-1500:].strip()}", f"Check [tools.{name}].")
        if meter.stop in (Stop.RUN_BUDGET, Stop.TRIAL_BUDGET):
            return "It ran out of budget."
        if meter.stop:
            return "Its model calls kept failing."
        return f"It hit the {run.ceiling} ceiling." if run.ceiling else run.excess
