"""`assay export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.errors import AssayError, InputError

if TYPE_CHECKING:
    from assay.progress import Progress

_ONLY_FOR = {
    "a run": ("tool", "trial"),
    "a suite": ("tests",),
    "harbor": ("base", "ca_bundle", "offline", "open_network", "sandbox"),
}


@click.command()
@click.argument("form", metavar="swebench|harbor", type=click.Choice(["swebench", "harbor"]))
@click.argument("source", metavar="SUITE|RUN", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A .jsonl file, or for harbor a folder."
)
@click.option(
    "--task", "tasks", multiple=True, metavar="ID", help="Only this task; a prefix will do. May be repeated."
)
@click.option(
    "--tool", multiple=True, metavar="NAME", help="A run: only this tool.  [default: all but the controls]"
)
@click.option("--trial", type=click.IntRange(min=1), metavar="N", help="A run: only this trial of each task.")
@click.option(
    "--tests",
    type=click.Choice(["visible", "hidden"]),
    help="A suite: whether the agent sees the tests.  [default: swebench hidden; harbor as `assay run`]",
)
@click.option("--base", metavar="IMAGE", help="harbor: a Debian image to build on.  [default: Debian 12]")
@click.option(
    "--ca-bundle",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="harbor: the certificates to trust while an image is built.",
)
@click.option("--offline", is_flag=True, help="harbor: no network but the agent's model.  [default]")
@click.option(
    "--open-network", is_flag=True, help="harbor: leave the network open, so an agent could fetch the fix."
)
@click.option("--force", is_flag=True, help="Replace what is there, even if it is not an unedited export.")
@click.option(
    "--sandbox",
    type=click.Choice(["auto", "docker", "bwrap"]),
    help="harbor: where environments are built, to see that none holds its task's fix.  [default: auto]",
)
def export(form: str, source: Path, out: Path, tasks: tuple[str, ...], **options: Any) -> None:
    """Write a suite or a run for another harness.

    swebench writes a suite as instances, or a run as predictions. harbor writes a folder for each task of a
    suite, with a Dockerfile that also makes the image which the task's SWE-bench instance names.
    """
    from assay.cli.progress import show_progress
    from assay.suite.runs import MANIFEST_FILE

    is_run = (source / MANIFEST_FILE).exists()
    if is_run and form == "harbor":
        raise InputError(f"{source} is a run, and Harbor takes tasks.", "Give the suite.")
    for case, applies in (("a run", is_run), ("a suite", not is_run), ("harbor", form == "harbor")):
        if not applies and (given := [name for name in _ONLY_FOR[case] if options[name]]):
            raise InputError(f"--{given[0].replace('_', '-')} applies only to {case}.")
    if options["offline"] and options["open_network"]:
        raise InputError("--offline and --open-network contradict each other.")
    with show_progress() as progress:
        if is_run:
            count, what = _predictions(source, out, tasks, options, progress), "prediction"
        elif form == "swebench":
            count, what = _instances(source, out, tasks, options, progress), "instance"
        else:
            count, what = _harbor(source, out, tasks, options, progress), "task"
    click.echo(f"Wrote {count} {what}{'' if count == 1 else 's'} to {out}")
    if not is_run:
        click.echo(
            "Each carries the checks that its `checks` field names: the graded tests, tests put back, and a "
            "planted test. Varied targets, teardowns, wider tests and the change's other projects are "
            "checked only by `assay run` and `assay score`.",
            err=True,
        )
    if form == "harbor" and not options["open_network"]:
        click.echo(
            "Agents get no network but their model. If Harbor's back end cannot enforce that, it refuses the "
            "tasks; --open-network exports them without the limit.",
            err=True,
        )


def _predictions(
    source: Path, out: Path, prefixes: tuple[str, ...], options: dict[str, Any], progress: "Progress"
) -> int:
    from assay.cache import open_cache
    from assay.exchange import swebench
    from assay.suite.runs import load_run

    rows = swebench.predictions(load_run(source), prefixes, options["tool"], options["trial"], progress)
    with open_cache() as cache:
        return swebench.write_rows(rows, out, cache, options["force"])


def _instances(
    source: Path, out: Path, prefixes: tuple[str, ...], options: dict[str, Any], progress: "Progress"
) -> int:
    from assay.cache import open_cache
    from assay.exchange import swebench
    from assay.suite import load_suite

    suite = load_suite(source)
    with open_cache() as cache:
        rows = swebench.instances(
            suite, suite.select(prefixes), options["tests"] or "hidden", cache, progress
        )
        return swebench.write_rows(rows, out, cache, options["force"])


def _harbor(
    source: Path, out: Path, prefixes: tuple[str, ...], options: dict[str, Any], progress: "Progress"
) -> int:
    from assay.cache import open_cache
    from assay.exchange.harbor.tasks import HarborOptions, export_harbor
    from assay.records.bounded import read_file
    from assay.suite import load_suite

    suite = load_suite(source)
    if not (ids := suite.select(prefixes)):
        raise InputError(f"{source} has no tasks.")
    benchmark, bundle = suite.manifest.benchmark, options["ca_bundle"]
    chosen = HarborOptions(
        tests=options["tests"] or (benchmark.protocol.tests if benchmark else "visible"),
        base=options["base"],
        certificates=read_file(bundle) if bundle else None,
        open_network=options["open_network"],
        force=options["force"],
        sandbox=options["sandbox"] or "auto",
    )
    with open_cache() as cache:
        if not (written := export_harbor(suite, ids, out, chosen, cache, progress)):
            raise AssayError("Every task was left out.")
    return len(written)
