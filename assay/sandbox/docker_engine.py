"""The connection to a Docker or Podman engine, and the labels that mark what Assay made there."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import docker
import requests
import urllib3
from docker.errors import DockerException, NotFound

from assay.cache import Cache
from assay.errors import SandboxError

MADE_BY_ASSAY = "assay.made"
CACHE_LABEL = "assay.cache"
OWNER_LABEL = "assay.owner"  # only on what must not outlive a command
FAULTS = (DockerException, requests.RequestException, urllib3.exceptions.HTTPError, ConnectionError)


@contextlib.contextmanager
def engine_faults() -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise SandboxError(f"The Docker engine failed: {error}", "Check it with `docker info`.") from error


def connect() -> docker.DockerClient:
    """The engine that DOCKER_HOST names, else the first that answers on a usual socket."""
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR", "/run"))
    sockets = [
        Path("/var/run/docker.sock"),
        Path.home() / ".docker/run/docker.sock",
        runtime / "docker.sock",
        runtime / "podman/podman.sock",
    ]
    named = os.environ.get("DOCKER_HOST")
    for host in [named] if named else [f"unix://{path}" for path in sockets if os.path.exists(path)]:
        with contextlib.suppress(*FAULTS):
            client = docker.from_env(
                environment={**os.environ, "DOCKER_HOST": host}, timeout=10, max_pool_size=128
            )
            client.api.timeout = 600  # only the first answer has to be prompt
            return client
    raise SandboxError(f"No Docker engine answers{f' at {named}' if named else ''}.")


def labels(cache: Cache) -> dict[str, str]:
    return {MADE_BY_ASSAY: "1", CACHE_LABEL: cache.id, OWNER_LABEL: cache.owner}


def remove_owned(client: docker.DockerClient, owner: str) -> None:
    owned = {"label": f"{OWNER_LABEL}={owner}"}
    for container in client.api.containers(all=True, filters=owned):
        with contextlib.suppress(NotFound):
            client.api.remove_container(container["Id"], v=True, force=True)
    for image in client.api.images(filters=owned):
        with contextlib.suppress(NotFound):
            client.api.remove_image(image["Id"], force=True)
