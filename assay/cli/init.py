"""`assay init`."""

from pathlib import Path

import click

from assay.errors import InputError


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
def init(repo: str, out: Path, rev: str, sandbox: str) -> None:
    """Write what Assay infers for REPO as an assay.toml to edit."""
    from assay.cache import open_cache
    from assay.cli.progress import show_progress
    from assay.mining.starter import starter_file
    from assay.mining.survey import survey

    to_terminal = str(out) == "-"
    if not to_terminal and out.exists():
        raise InputError(
            f"{out} exists already.", "Name another file with --out, or print it with `--out -`."
        )
    if not out.parent.is_dir():
        raise InputError(f"The folder {out.parent} does not exist.")
    with open_cache() as cache, show_progress() as progress:
        text = starter_file(survey(repo, rev, cache, sandbox, progress))
    if to_terminal:
        click.echo(text, nl=False)
        return
    out.write_text(text, encoding="utf-8")
    click.echo(f"Wrote {out}. Its settings are comments, so it changes nothing until you edit it.")
