"""`assay shell`."""

from pathlib import Path
from typing import Any

import click

from assay.cli.options import sandbox_option, timeout_option


@click.command()
@click.argument("suite", type=click.Path(path_type=Path))
@click.argument("commit")
@click.argument("command", nargs=-1, metavar="[-- COMMAND]")
@click.option("--fixed", is_flag=True, help="Open the commit itself, not its parent with its tests.")
@click.option(
    "--repo", metavar="REPO", help="For a lost commit: its clone.  [default: the one that was mined]"
)
@sandbox_option
@timeout_option
def shell(**arguments: Any) -> int:
    """Open a shell in the environment of COMMIT, in the sandbox, or run COMMAND there.

    COMMIT is a hash, a prefix of one, or a task's id. A lost commit has as much of an environment as it got.
    Inside, `assay-test` runs its tests as the gate does. Exits with the command's status.
    """
    from assay.cache import open_cache
    from assay.progress import Progress
    from assay.reports import printable
    from assay.troubleshooting.shell import ShellRequest, open_shell

    class Notes(Progress):
        def note(self, message: str) -> None:
            click.echo("\n".join(map(printable, message.split("\n"))), err=True)

    with open_cache() as cache:
        return open_shell(ShellRequest(**arguments), cache, Notes())
