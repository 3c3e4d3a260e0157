"""Proves, against a scripted model and at no cost, that a preset can edit a file on this machine.

A tool that cannot would score 0 on every task, and that 0 would look like a finding.
"""

from dataclasses import replace

from assay.errors import AssayError
from assay.gateway.endpoint import Endpoint
from assay.gateway.meter import Meter, Purse
from assay.history import Entry, Snapshot
from assay.history.store import FILE
from assay.records.sandbox import Limits, Root
from assay.sandbox import Job
from assay.tools.command import Command
from assay.tools.presets.rehearsal import writing
from assay.tools.roster import ToolSpec
from assay.trials.attempt import attempt
from assay.trials.bench import Bench
from assay.trials.litter import Litter
from assay.trials.repository import git_folder
from assay.trials.workspace import Stage

_LIMITS = Limits(seconds=180, memory_mb=1024, cpus=2, processes=512, disk_mb=1024, output_mb=16)
_PATH, _TEXT = "greeting.txt", "hello\n"


def preflight(bench: Bench, entrant: ToolSpec, root: Root) -> None:
    from assay.gateway.scripted.server import scripted_model

    preset, command, store = entrant.preset, entrant.tool, bench.store
    if preset is None or entrant.endpoint is None or not isinstance(command, Command):
        return
    tree = store.edit(store.empty_tree, {_PATH: Entry(FILE, store.write(b"replace this\n"))})
    litter, job = Litter(Snapshot(store, tree)), Job("true", _LIMITS, root=root)
    stage = Stage("preflight", tree, git_folder(store, tree), litter, job, (), lambda path: False)
    # Not strict, as the user's endpoint may take what the model's maker refuses. The start check finds out.
    with (
        scripted_model(writing(preset, _PATH, _TEXT), strict=False) as model,
        bench.cache.temporary() as folder,
    ):
        rehearsing = replace(
            entrant,
            tool=replace(command, arguments=(*command.arguments, *preset.preflight.arguments)),
            endpoint=Endpoint(model.url, entrant.endpoint.model),
            seconds=_LIMITS.seconds,
        )
        meter = Meter(folder / "requests.jsonl", Purse())
        done = attempt(bench, rehearsing, stage, tree, f"Make {_PATH} hold the word {_TEXT}", meter)
    if Snapshot(store, done.tree).text(_PATH) != _TEXT:
        refusals = "".join(f"\nThe gateway refused {call.detail}." for call in meter.calls if call.detail)
        raise AssayError(
            f"{entrant.info.name} did not edit a file when a scripted model told it to "
            f"({len(model.questions)} model calls).{refusals}\n{done.log[-1500:].strip()}",
            f"Check `arguments` and `variables` under [tools.{entrant.info.name}]. Nothing has been spent.",
        )
