"""`assay init`."""

import os
from pathlib import Path

import click

from assay.errors import DiskFullError, InputError

ELSEWHERE = "Name another file with --out, or print it with `--out -`."


@click.command()
@click.argument("repo")
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    default="assay.toml",
    show_default=True,
    help="The file to write; - prints it.",
)
@click.option("--rev", default="HEAD", show_default=True, help="Where the walk starts.")
@click.option("--sandbox", type=click.Choice(["auto", "docker", "bwrap"]), default="auto", show_default=True)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def init(repo: str, out: Path, rev: str, sandbox: str, force: bool) -> None:
    """Write what Assay infers for REPO as an assay.toml to edit."""
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.mining.init import config_template

    to_terminal = str(out) == "-"
    if not (to_terminal or force) and os.path.lexists(out):
        raise InputError(f"{out} exists already.", ELSEWHERE + " --force replaces it.")
    if not out.parent.is_dir():
        raise InputError(f"The folder {out.parent} does not exist.")
    with open_cache() as cache, show_progress() as progress:
        text = config_template(repo, rev, cache, sandbox, progress)
    if to_terminal:
        click.echo(text, nl=False)
        return
    try:
        with out.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if DiskFullError.explains(error):
            raise
        raise InputError(f"{out} cannot be written: {error.strerror}.", ELSEWHERE) from None
    click.echo(f"Wrote {out}. Its settings are comments, so it changes nothing until you edit it.")
