"""A model goes by several names: with its provider in front, or the date of its snapshot behind."""

import re

SNAPSHOT = re.compile(r"[-@](20\d\d-?[01]\d-?[0-3]\d|[01]\d[0-3]\d|00\d|latest)$")


def base_name(model: str) -> str:
    return SNAPSHOT.sub("", model.lower().rpartition("/")[2])


def is_another_model(asked: str, seen: str) -> bool:
    """A snapshot of the model that was asked for is that model. Two different snapshots are not."""
    if base_name(asked) != base_name(seen):
        return True
    snapshots = [SNAPSHOT.search(name) for name in (asked, seen)]
    return len({found[1].replace("-", "") for found in snapshots if found} - {"latest"}) > 1
