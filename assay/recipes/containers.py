"""Services, as images, compose files and `docker` commands name them."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from assay.history import Snapshot
from assay.recipes import files
from assay.recipes.drafts import VERSION, is_known, known, settable, substitute
from assay.recipes.recipe import Port, Service

KINDS = {
    "postgres": re.compile(r"postgres|postgis|pgvector|timescale|^pg_ctl"),
    "mariadb": re.compile(r"mariadb"),
    "mysql": re.compile(r"mysql|percona"),
    "redis": re.compile(r"redis|valkey"),
    "mongodb": re.compile(r"mongo"),
    "memcached": re.compile(r"memcache"),
}
COMPANION = re.compile(r"exporter|admin|express|commander|insight|postgrest|proxy|backup")
COMPOSE_FILE = re.compile(r"((\.devcontainer|docker|tests?|ci|dev)/)?(docker-)?compose([.-][\w.-]+)?\.ya?ml")
DEFAULT_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
INIT_FOLDER = "/docker-entrypoint-initdb.d"
PORT = re.compile(r"(?:[\d.]+:)??(?:(\d{1,5}):)?(\d{1,5})(?:/tcp)?")
DOCKER_SWITCH = re.compile(r"-[dit]+|-P|--(rm|detach|privileged|init|interactive|tty|no-healthcheck)|--.*=.*")


def kind_of(name: str) -> str | None:
    """Of an image, an action, a program or a unit of the init system."""
    if COMPANION.search(name):
        return None
    return next((kind for kind, sign in KINDS.items() if sign.search(name)), None)


def version_in(text: str) -> str:
    found = re.search(r"pg(\d+)", text) or VERSION.match(text.removeprefix("v"))
    return found[found.lastindex or 0] if found else ""


def from_image(
    image: str,
    hosts: Iterable[str] = (),
    ports: Iterable[str] = (),
    variables: Mapping[str, str] | None = None,
    arguments: Iterable[str] = (),
) -> list[Service]:
    """None or one."""
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    if not name or not is_known(name):
        return []
    published = filter(None, map(PORT.fullmatch, ports))
    service = Service(
        kind_of(name) or name,
        image if is_known(image) else name,
        version_in(tag),
        tuple(dict.fromkeys(host for host in hosts if host and is_known(host))),
        tuple(Port(int(found[1] or found[2]), int(found[2])) for found in published),
        known(variables or {}),
        tuple(filter(is_known, arguments)),
    )
    return [service]


def from_docker_run(words: Sequence[str]) -> list[Service]:
    """Given the words after `docker run`."""
    options: dict[str, list[str]] = {}
    rest = list(words)
    while rest and rest[0].startswith("-"):
        option = rest.pop(0)
        name, _, value = option.partition("=")
        if rest and not DOCKER_SWITCH.fullmatch(option):
            name, value = option, rest.pop(0)
        options.setdefault({"--env": "-e", "--publish": "-p"}.get(name, name), []).append(value)
    if not rest or not kind_of(rest[0]):
        return []
    variables = files.scalars(options.get("-e"))
    return from_image(rest[0], options.get("--name", ()), options.get("-p", ()), variables, rest[1:])


def from_compose_command(root: Snapshot, folder: str, words: Sequence[str]) -> list[Service]:
    """Given the words after `docker compose`."""
    if not {"up", "run", "start"} & set(words):
        return []
    named = [path for option, path in pairwise(words) if option in ("-f", "--file")]
    paths = [root.within(folder).locate(path) for path in named or DEFAULT_COMPOSE_FILES]
    services = [service for path in paths for service in from_compose_file(root, path)]
    return [service for service in services if set(service.hosts) & set(words)] or services


def from_compose_file(root: Snapshot, path: str) -> list[Service]:
    """Those that are pulled as images. The others are the project itself."""
    beside = root.within(posixpath.dirname(path))
    document, defaults = files.yaml(root, path), _env_file(beside, ".env")
    services: list[Service] = []
    for name, entry in (files.table(document, "services") or document).items():
        if files.dig(entry, "build"):
            continue
        pulled = from_image(
            substitute(files.string(entry, "image"), defaults),
            (name, files.string(entry, "hostname"), files.string(entry, "container_name")),
            (substitute(_short_port(port), defaults) for port in files.items(entry, "ports")),
            _variables(beside, entry),
            arguments_of(files.dig(entry, "command")),
        )
        services += (replace(service, init_files=_init_files(beside, entry)) for service in pulled)
    return services


def project_variables(root: Snapshot, path: str) -> dict[str, str]:
    """Those that a compose file gives the first thing that it builds."""
    entries = files.table(files.yaml(root, path), "services").values()
    built = next((entry for entry in entries if files.dig(entry, "build")), None)
    return settable(_variables(root.within(posixpath.dirname(path)), built))


def _variables(beside: Snapshot, entry: Any) -> dict[str, str]:
    variables: dict[str, str] = {}
    for env_file in files.strings(entry, "env_file"):
        variables |= _env_file(beside, env_file)
    variables |= files.scalars(entry, "environment")
    defaults = _env_file(beside, ".env")
    return {name: substitute(value, defaults) for name, value in variables.items()}


def _init_files(beside: Snapshot, entry: Any) -> tuple[str, ...]:
    """In the order of their names inside the container."""
    root, found = Snapshot(beside.store, beside.tree), {}
    for source, _, target in (volume.partition(":") for volume in files.strings(entry, "volumes")):
        if target.startswith(INIT_FOLDER):
            mounted = posixpath.normpath(beside.locate(source))
            for path in root.files:
                if mounted in (path, posixpath.dirname(path)):
                    found[target.partition(":")[0].rstrip("/") + path.removeprefix(mounted)] = path
    return tuple(found[name] for name in sorted(found) if name.endswith((".sql", ".sh")))


def arguments_of(command: Any) -> list[str]:
    if isinstance(command, str):
        return ["".join(parts) for parts in re.findall(r"""'([^']*)'|"([^"]*)"|(\S+)""", command)]
    return files.strings(command)


def _short_port(port: Any) -> str:
    if isinstance(port, str):
        return port
    return ":".join(filter(None, (files.string(port, "published"), files.string(port, "target"))))


def _env_file(beside: Snapshot, path: str) -> dict[str, str]:
    found = files.scalars(files.text(beside, path))
    return {name: value.strip("\"'") for name, value in found.items() if name.isidentifier()}
