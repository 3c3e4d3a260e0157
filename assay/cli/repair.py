"""`assay repair`."""

from pathlib import Path
from typing import Any

import click

from assay.cli.options import config_option, finite, sandbox_option, timeout_option


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.argument("repo")
@click.option("--tool", required=True, metavar="NAME", help="A tool from assay.toml.")
@click.option("--commit", "commits", multiple=True, metavar="SHA", help="Only this commit. May be repeated.")
@click.option(
    "--attempts",
    type=click.IntRange(min=1),
    default=2,
    show_default=True,
    metavar="N",
    help="Show the tool why its settings failed, and let it try up to N times.",
)
@click.option(
    "--budget",
    type=click.FloatRange(min=0, min_open=True),
    callback=finite,
    metavar="USD",
    help="For this command. At most one call goes past it.",
)
@sandbox_option
@timeout_option
@config_option
def repair(**arguments: Any) -> int:
    """Have a tool propose settings for the commits of SUITE that were lost to their environments.

    This shows the code of REPO to the tool's model. Settings are kept only if the gate then passes, and their
    tasks are marked model-labelled. --timeout is the tool's time for one attempt. Exits 1 if there were such
    commits and none was repaired.
    """
    from assay.analysis.phrases import counted
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.reports import printable
    from assay.troubleshooting import repair as repairing
    from assay.troubleshooting.mender import RepairRequest

    with open_cache() as cache, show_progress() as progress:
        done = repairing.repair(RepairRequest(**arguments), cache, progress)
    lines = [
        f"{task.id}  kept, with {task.repair.label}: {task.repair.settings}"
        for verdict in done.kept.values()
        if (task := verdict.task) and task.repair
    ]
    for commit, why in done.still_lost.items():
        lines.append(f"{commit[:12]}  still lost. {' '.join(why.splitlines()[:2])}")
    total = counted(len(done.kept) + len(done.still_lost), "commit")
    lines.append(
        f"Repaired {len(done.kept)} of {total}. Priced model calls cost ${done.spent_usd:.2f}."
        if lines
        else "No commit was lost to anything that settings could mend."
    )
    click.echo("\n".join(map(printable, lines)))
    return 1 if done.still_lost and not done.kept else 0
