"""Copies of host folders inside the engine, which may be on another machine."""

import contextlib
import tempfile
from collections.abc import Iterator

import docker
from docker.errors import NotFound
from docker.types import Mount

from assay.cache import Cache
from assay.records.base import digest
from assay.sandbox.archives import pack_folder
from assay.sandbox.docker.engine import CACHE_LABEL, MADE_BY_ASSAY, Abilities, labels
from assay.sandbox.protocol import USER_ID, WORK, Layer


class EngineLayers:
    def __init__(self, client: docker.DockerClient, cache: Cache, engine: Abilities) -> None:
        self._api, self._cache = client.api, cache
        self._labels = {MADE_BY_ASSAY: "1", CACHE_LABEL: cache.id}
        # One cache may serve both engines, and a marker speaks for one volume.
        self._prefix = f"assay-{cache.id}{'-podman' if engine.podman else ''}"
        self._checked: set[str] = set()
        self._bases: dict[tuple[str, str], str] = {}

    def volume(self, layer: Layer, image: str) -> Mount:
        name = f"{self._prefix}-{digest(layer.key)[:24]}"
        if name not in self._checked:
            with self._cache.locked(name):
                # The marker is written once the volume is full. Either can be removed without the other.
                marker = self._cache.root / "volumes" / name
                if not self._exists(name):
                    self._cache.discard(marker)
                self._cache.entry("volumes", name, lambda _: self._fill(name, layer, image))
            self._checked.add(name)
        return Mount(layer.target, name, read_only=True, no_copy=True)

    def based_on(self, base: Layer, image: str) -> str:
        """An image with `base` at WORK, so that a container's own layer does the copying on write."""
        with self._cache.locked(f"base-{self._cache.owner}"):
            if (base.key, image) not in self._bases:
                with self._idle_container(image, []) as container:
                    self._upload(base, container, WORK, USER_ID)
                    self._bases[base.key, image] = self._api.commit(container)["Id"]
            return self._bases[base.key, image]

    def _exists(self, name: str) -> bool:
        try:
            return MADE_BY_ASSAY in (self._api.inspect_volume(name)["Labels"] or {})
        except NotFound:
            return False

    def _fill(self, name: str, layer: Layer, image: str) -> None:
        with contextlib.suppress(NotFound):
            self._api.remove_volume(name)
        self._api.create_volume(name, labels=self._labels)
        with self._idle_container(image, [Mount("/layer", name, no_copy=True)]) as container:
            self._upload(layer, container, "/layer", 0)

    def _upload(self, layer: Layer, container: str, target: str, user_id: int) -> None:
        with tempfile.TemporaryFile(dir=self._cache.scratch) as archive:
            pack_folder(layer.source, archive, user_id)
            archive.seek(0)
            self._api.put_archive(container, target, archive)

    @contextlib.contextmanager
    def _idle_container(self, image: str, mounts: list[Mount]) -> Iterator[str]:
        settings = self._api.create_host_config(mounts=mounts, network_mode="none")
        container = self._api.create_container(
            image, ["true"], labels=labels(self._cache), host_config=settings, use_config_proxy=False
        )["Id"]
        try:
            yield container
        finally:
            self._api.remove_container(container, v=True, force=True)
