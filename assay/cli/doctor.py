"""`assay doctor`."""

import click

from assay.errors import AssayError


@click.command()
def doctor() -> int:
    """Try git, both sandboxes, a toolchain and the package index."""
    from assay.cache import open_cache
    from assay.environments.checkup import checkup
    from assay.reports import printable

    ready = True
    with open_cache() as cache:
        for finding in checkup(cache):
            mark = "ok" if finding.ok else "FAIL" if finding.essential else "warn"
            note = f"\n{'':15}".join(map(printable, finding.note.split("\n")))
            click.echo(f"{mark:<5}{finding.name:<10}{note}")
            ready = ready and (finding.ok or not finding.essential)
    return 0 if ready else AssayError.exit_code
