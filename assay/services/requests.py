"""From a service as CI declares it to what its tests expect of the server."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from assay.config.services import HOST
from assay.recipes.recipe import Service
from assay.records.service import ServiceKind, ServiceRequest
from assay.services.kinds import SERVERS, port_of

MOST_SERVERS = 6
# How images' variables and actions' inputs begin. GitLab gives each service all of the job's.
PREFIXES: dict[ServiceKind, str] = {
    "postgres": "postgres|postgresql",
    "mysql": "mysql",
    "mariadb": "mariadb|mysql",
    "redis": "redis|valkey",
    "mongodb": "mongo_initdb_root|mongo_initdb|mongodb_root|mongodb",
    "memcached": "memcached",
}
# Only options that change what a test sees. Others name files, or tune a machine that this is not.
OPTIONS: dict[ServiceKind, str] = {
    "postgres": r"max_\w+|wal_level|timezone|datestyle|default_\w+|track_\w+|\w+_timeout",
    **dict.fromkeys(
        ("mysql", "mariadb"),
        r"sql[-_]mode|character[-_]set[-_]server|collation[-_]server|default[-_]authentication[-_]plugin"
        r"|mysql[-_]native[-_]password|lower[-_]case[-_]table[-_]names|max[-_]\w+([-_]\w+)?|local[-_]infile",
    ),
    "redis": r"requirepass|databases|notify-keyspace-events|maxmemory(-policy)?",
    "mongodb": "replSet",
    "memcached": "I|m",
}
OWN_PORT = re.compile(r"(?:^| )(?:--port|-p)[ =](\d{1,5})\b")
EXTENSIONS = ("postgis", "pgvector")


def request_of(service: Service, variables: Mapping[str, str], by_name: bool) -> ServiceRequest | None:
    """`variables` are the tests'. With `by_name` they dial the server's own port, and not a published one."""
    kind = next((kind for kind in SERVERS if kind == service.kind), None)
    if kind is None:
        return None

    def given(names: str) -> str:
        prefix = f"({PREFIXES[kind]})_" if service.image else f"(({PREFIXES[kind]})_)?"
        spelt = ((re.sub(r"\W", "_", name.lower()), value) for name, value in service.variables.items())
        return next((value for name, value in spelt if re.fullmatch(f"{prefix}({names})", name)), "")

    hosts = tuple(filter(HOST.fullmatch, service.hosts))
    chosen = OWN_PORT.search(" ".join(service.arguments))
    port = int(chosen[1]) if chosen else SERVERS[kind].port
    if not service.image and given("port|host_port").isdecimal():
        port = int(given("port|host_port"))
    elif not (by_name or any(names_host(name, value, hosts) for name, value in variables.items())):
        port = next((each.published for each in service.ports if each.own == port), port)
    ignores_password = kind == "redis" and service.image and "bitnami" not in service.image
    replica_set = given("replica_set") if kind == "mongodb" else ""
    return ServiceRequest(
        kind=kind,
        version=service.version,
        port=port if 1024 <= port <= 65535 and port != SERVERS[kind].port else 0,
        hosts=hosts,
        user=given("user|username"),
        password="" if ignores_password else given("password"),
        root_password=given("root_password") if kind in ("mysql", "mariadb") else "",
        databases=tuple(filter(None, [given("db|database")])),
        options=tuple(_options(kind, ("--replSet", replica_set) if replica_set else service.arguments)),
        extensions=tuple(name for name in EXTENSIONS if name in service.image),
    )


def names_host(name: str, value: str, hosts: Iterable[str]) -> bool:
    """Whether a variable gives one of them as an address. `postgres` is also a user's name, and a scheme."""
    return any(
        re.search(rf"(@|//|host=|tcp\(){host}([:/; ]|$)|^{host}:\d", value, re.I)
        or (re.fullmatch(host, value) and re.search(r"HOST|SERVER|ADDR", name, re.I))
        for host in map(re.escape, hosts)
    )


def merged(requests: Iterable[ServiceRequest]) -> tuple[ServiceRequest, ...]:
    """All share one address, so the first at each port also answers to the others' names."""
    by_port: dict[int, ServiceRequest] = {}
    for request in requests:
        first = by_port.setdefault(port_of(request), request)
        both = {
            "hosts": tuple(dict.fromkeys(first.hosts + request.hosts)),
            "databases": tuple(dict.fromkeys(first.databases + request.databases)),
        }
        by_port[port_of(request)] = first.model_copy(update=both)
    return tuple(by_port.values())[:MOST_SERVERS]


def _options(kind: ServiceKind, arguments: Iterable[str]) -> Iterator[str]:
    words = [part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    for option, value in pairwise(words):
        name = option.lstrip("-")
        if option == "-c":
            name, _, value = value.partition("=")
        if not (option.startswith("-") and re.fullmatch(OPTIONS[kind], name)) or value.startswith("-"):
            continue
        if kind == "postgres":
            yield from ("-c", f"{name}={value}")
        elif kind in ("mysql", "mariadb"):
            yield f"--loose-{name}={value}"  # another release may not know it
        else:
            yield from (option, value)
