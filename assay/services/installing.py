"""A locked server as cached layers: its packages, and the data that every check starts from."""

import tempfile
from datetime import date
from pathlib import Path

from assay import toolchains
from assay.cache import Cache
from assay.ecosystems.base import Failure
from assay.records.base import digest
from assay.records.lock import LockedService
from assay.records.sandbox import Root
from assay.records.service import ServiceRequest
from assay.records.verdict import Reason
from assay.sandbox import Layer, Sandbox, unpack_into
from assay.services import debian, running
from assay.services.locking import lock_service
from assay.services.running import Server, ServiceError


class Servers:
    """A failure is remembered until the command ends."""

    def __init__(self, cache: Cache, sandbox: Sandbox) -> None:
        self._cache, self._sandbox = cache, sandbox
        self._locked: dict[tuple[ServiceRequest, int], LockedService | Failure] = {}
        self._installed: dict[tuple[LockedService, Root], Server | Failure] = {}

    def lock(self, request: ServiceRequest, day: date) -> LockedService | Failure:
        key = (request, day.year)
        if key not in self._locked:
            try:
                self._locked[key] = lock_service(self._cache, request, day)
            except toolchains.UnavailableError as error:
                self._locked[key] = _unavailable(request, error)
        return self._locked[key]

    def install(self, service: LockedService, root: Root) -> Server | Failure:
        key, request = (service, root), service.request
        if key not in self._installed:
            try:
                programs = self._programs(service)
                data = self._data(request, programs, root) if request.start else None
                self._installed[key] = Server(request, programs, data)
            except toolchains.UnavailableError as error:
                self._installed[key] = _unavailable(request, error)
            except ServiceError as error:
                self._installed[key] = Failure(Reason.SERVICE_FAILED, error.cause, error.log)
        return self._installed[key]

    def _programs(self, service: LockedService) -> Layer:
        key = digest(service.conda, service.debian, running.PROGRAMS)[:24]
        target = f"{running.PROGRAMS}/{service.request.kind}-{key[:8]}"

        def build(folder: Path) -> None:
            if service.conda:
                toolchains.install(self._cache, service.conda, folder, target)
            else:
                debian.install(service.debian, folder, target)

        return Layer(key, self._cache.entry("servers", key, build), target)

    def _data(self, request: ServiceRequest, programs: Layer, root: Root) -> Layer:
        job = running.creating_job(request, programs, root)

        def build(folder: Path) -> None:
            with tempfile.TemporaryFile(dir=self._cache.scratch) as output:
                finished = self._sandbox.run(job, output)
                if not finished.succeeded:
                    raise running.failure(finished)
                output.seek(0)
                unpack_into(output, folder)

        image = self._sandbox.image(root)
        scripts = [archive.files() for archive in job.inputs]
        key = digest(programs.key, scripts, image.id if image else "host")[:24]
        target = f"{running.SAVED}/{running.name_of(request)}"
        return Layer(key, self._cache.entry("servers", key, build), target)


def _unavailable(request: ServiceRequest, error: toolchains.UnavailableError) -> Failure:
    return Failure(Reason.SERVICE_FAILED, f"{request.kind}: its packages cannot be had", str(error))
