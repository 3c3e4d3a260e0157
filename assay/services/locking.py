"""From a request to exact packages: the series that it names, or the nearest that can be had."""

from collections.abc import Iterator
from datetime import date

from assay import toolchains
from assay.cache import Cache
from assay.records.lock import CondaPackage, LockedService
from assay.records.service import ServiceRequest
from assay.services import debian
from assay.services.kinds import SERVERS
from assay.toolchains import UnavailableError

BEFORE_ANY_PACKAGE = date(2000, 1, 1)  # a solve as of it gives the oldest release that fits


def lock_service(cache: Cache, request: ServiceRequest, day: date) -> LockedService:
    """Raises UnavailableError."""
    server = SERVERS[request.kind]
    if server.debian:
        return LockedService(request=request, debian=debian.solve(cache, server.debian))
    faults = []
    for series in _series(cache, request, day):
        specs = [*(f"{name} {series}".strip() for name in server.conda), *request.extensions]
        try:
            return LockedService(request=request, conda=toolchains.solve(cache, specs))
        except UnavailableError as fault:
            faults.append(fault)
    raise faults[0]


def _series(cache: Cache, request: ServiceRequest, day: date) -> Iterator[str]:
    """The named one, else the next after it; with none named, the newest of its day. Last of all, any."""
    server = SERVERS[request.kind]
    name, parts = server.conda[0], server.series_parts
    named = ".".join(request.version.split(".")[:parts])
    if named:
        yield f"{named}.*"
    # As of the year's start, so that neighbouring commits share one answer.
    spec, as_of = (f"{name} >={named}", BEFORE_ANY_PACKAGE) if named else (name, date(day.year, 1, 1))
    try:
        found = _version(toolchains.solve(cache, [spec], as_of), name)
    except UnavailableError:
        pass
    else:
        yield f"{'.'.join(found.split('.')[:parts])}.*"
    yield ""


def installed_version(service: LockedService) -> str:
    server = SERVERS[service.request.kind]
    if service.conda:
        return _version(service.conda, server.conda[0])
    version = next(package.version for package in service.debian if package.name == server.debian[0])
    return version.rpartition(":")[2].partition("-")[0]


def _version(packages: tuple[CondaPackage, ...], name: str) -> str:
    return next(package.version for package in packages if package.name == name)
