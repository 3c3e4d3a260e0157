"""`assay cache`."""

import click

from assay.errors import InputError


@click.group()
def cache() -> None:
    """See or empty the cache. Suites keep their locks, so all of it can be rebuilt."""


@cache.command("list")
def list_() -> None:
    """Show what the cache holds."""
    from assay.cache import disk_usage, open_cache
    from assay.sandbox import clear_remains
    from assay.sandbox.docker.store import stored

    with open_cache() as opened:
        clear_remains(opened)
        click.echo(opened.root)
        for kind in opened.kinds():
            click.echo(f"  {kind.name:<14}{len(list(kind.iterdir())):>6}{disk_usage(kind) / 1e6:>10,.0f} MB")
        click.echo(f"  {'in all':<20}{disk_usage(opened.root) / 1e6:>10,.0f} MB")
        volumes, images = stored(opened)
        if volumes or images:
            click.echo(f"In Docker: {volumes} volumes of this cache, {images} root images.")


@cache.command()
@click.option("--images", is_flag=True, help="Also remove Assay's root images, which every cache shares.")
def prune(images: bool) -> None:
    """Remove what Assay cached, and nothing else."""
    from assay.cache import disk_usage, open_cache
    from assay.sandbox import clear_remains
    from assay.sandbox.docker.store import stored

    with open_cache() as opened:
        clear_remains(opened)
        if opened.others():
            raise InputError("Another Assay command is using the cache.", "Prune it once that has ended.")
        size = disk_usage(*opened.kinds())
        for kind in opened.kinds():
            opened.discard(kind)
        volumes, _ = stored(opened, remove_volumes=True, remove_images=images)
        click.echo(f"Removed {size / 1e6:,.0f} MB and {volumes} Docker volumes.")
