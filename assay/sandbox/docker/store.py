"""Listing and removing what a cache keeps in the engine. With no engine, there is nothing."""

import contextlib

from docker.errors import APIError

from assay.cache import Cache
from assay.errors import SandboxError
from assay.sandbox.docker.engine import CACHE_LABEL, MADE_BY_ASSAY, connect, engine_faults


def stored(cache: Cache, remove_volumes: bool = False, remove_images: bool = False) -> tuple[int, int]:
    """How many volumes and images there were."""
    try:
        client = connect()
    except SandboxError:
        return 0, 0
    with contextlib.closing(client), engine_faults():
        volumes = client.api.volumes(filters={"label": f"{CACHE_LABEL}={cache.id}"})["Volumes"] or []
        # Labels are inherited, so the name tells ours from a user's image that was built on one.
        images = client.api.images(filters={"label": MADE_BY_ASSAY})
        tags = [
            tag
            for image in images
            for tag in image["RepoTags"] or ()
            if tag.rpartition("/")[2].startswith(("assay-root:", "assay-base:"))
        ]
        for volume in volumes if remove_volumes else ():
            client.api.remove_volume(volume["Name"])
        for tag in sorted(tags, reverse=True) if remove_images else ():
            with contextlib.suppress(APIError):  # a command with another cache is using it
                client.api.remove_image(tag)
        return len(volumes), len(tags)
