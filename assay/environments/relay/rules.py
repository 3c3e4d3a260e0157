"""What one step's requests may reach, and which login goes with each."""

import base64
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from fnmatch import fnmatch
from urllib.parse import unquote

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import RELAY_PORT, Index, Step
from assay.ecosystems.java.builds import WITH_CREDENTIALS
from assay.ecosystems.network_settings import STAND_IN, Login, NetworkSettings
from assay.errors import InputError
from assay.sandbox.network.addresses import PORTS, URL, Origin, Place, Zone, loopback_address

PACKAGE_FILE = re.compile(
    r"\.(whl(\.metadata)?|tgz|tar(\.\w+)?|zip|crate|mod|[jwae]ar|pom|module|klib)(\.(sha\d+|md5|asc))?$|/download$"
)
# All else that a package manager asks of a host that is no index of its own kind.
ABOUT_PACKAGES = re.compile(
    r"/maven-metadata\.xml(\.\w+)?$|/(?P<name>[^/]+)/(?P<version>\d[^/]*)/(?P=name)-(?P=version)[^/]*$"
    r"|/git-upload-pack$|/HEAD$|/objects/(info/[\w-]+|\w\w/[0-9a-f]{38,}|pack/pack-\w+\.(pack|idx))$"
)
GO_GET = "?go-get=1"
DISCOVERY = re.compile(rf"[^?]*(/info/refs\?service=git-upload-pack|{re.escape(GO_GET)})")
# A server may read such a path as another.
AMBIGUOUS_PATH = re.compile(r"/\.\.(/|$)|[\\;#?\x00-\x1f]|%(2e|25)", re.I)
LOGIN_HEADER = re.compile(r"auth|token|key", re.I)


class Role(Enum):
    ESSENTIAL = auto()  # without it a package might be skipped, or be taken from elsewhere
    SEARCHED = auto()  # one of a list
    OTHER = auto()  # an address that a package chose may be dead for good


@dataclass(frozen=True)
class Access:
    reach: Zone
    role: Role = Role.OTHER
    login: Login = field(default_factory=dict, repr=False)
    redeems: bool = False  # stand-ins in its headers are replaced


class AccessRules:
    def __init__(self, settings: NetworkSettings, step: Step, ecosystem: str) -> None:
        self._settings = settings
        self._project = {_place(index): index for index in step.indexes}
        self._logins = dict(settings.logins)
        for place, index in self._project.items():
            names = (index.name, re.sub(r"\W", "_", index.name).upper())
            for login in filter(None, (settings.named_logins.get((ecosystem, name)) for name in names)):
                self._logins.setdefault(place, login)
        self._sources = [*settings.indexes, *self._project]
        # Dependencies that are given by address.
        texts = (content.decode(errors="replace") for content in step.files.values())
        self._given = {url for text in texts for url in URL.findall(text)}
        self._in_files = _origins(self._given)
        self._named = {place.origin for place in (*self._sources, *settings.file_servers)}
        self._named |= self._in_files | _origins(URL.findall(step.script))
        self._redirected_to: set[Origin] = set()

    def loopback_ports(self) -> dict[str, list[Origin]]:
        """Some clients never use a proxy for these, so the same ports are opened inside."""
        ports: dict[str, list[Origin]] = {}
        places = (*self._sources, *self._settings.file_servers)
        for origin in sorted({place.origin for place in places} | self._in_files):
            if (address := loopback_address(origin.host)) and origin.port != RELAY_PORT:
                ports.setdefault(f"{address}:{origin.port}", []).append(origin)
        return ports

    def looks_inside(self, host: str, port: int) -> bool:
        """Whether the relay must see the requests. Any other connection is tunnelled, if it is public."""
        return any(
            self._role(origin) is not Role.OTHER
            or origin in self._redirected_to
            or self._has_login(origin)
            or self._is_users(origin)
            for origin in (Origin(scheme, host, port) for scheme in PORTS)
        )

    def is_named(self, origin: Origin) -> bool:
        return origin in self._named or self._is_users(origin)

    def note_redirect(self, origin: Origin, location: str) -> None:
        if self._role(origin) is not Role.OTHER and (place := Place.of(location)):
            self._redirected_to.add(place.origin)

    def route(self, origin: Origin, method: str, target: str) -> Access:
        path, role = target.partition("?")[0], self._role(origin)
        is_index = is_public_registry(origin) or any(each.origin == origin for each in self._settings.indexes)
        reads = method in ("GET", "HEAD") or (method == "POST" and path.endswith("/git-upload-pack"))
        if not reads or AMBIGUOUS_PATH.search(unquote(path)):
            return Access(Zone.HOST if is_index else Zone.PUBLIC)
        in_source = any(place.holds(origin, path) for place in self._sources)
        for_packages = bool(
            PACKAGE_FILE.search(path) or ABOUT_PACKAGES.search(path) or DISCOVERY.fullmatch(target)
        )
        for_packages |= f"{origin}{target}" in self._given
        if is_index:
            in_source |= is_public_registry(origin)
        elif not (in_source or (for_packages and self.is_named(origin))):
            is_sent = origin in self._redirected_to
            return Access(Zone.PRIVATE, Role.SEARCHED) if is_sent else Access(Zone.PUBLIC)
        reach = Zone.HOST if is_index or self._is_vouched_for(origin) else Zone.PRIVATE
        if not (in_source or for_packages):
            return Access(reach)
        return Access(reach, role, self._login(origin, path), self._redeems(origin))

    def redeemed(self, headers: dict[str, str]) -> dict[str, str]:
        """The headers that held stand-ins, with their values."""

        def real(text: str) -> str:
            return STAND_IN.sub(lambda name: self._settings.stand_ins.get(name[0], ""), text)

        changed = {}
        for name, value in headers.items():
            if LOGIN_HEADER.search(name) and STAND_IN.search(value):
                changed[name] = real(value)
            elif name == "Authorization" and value.startswith("Basic "):
                with suppress(ValueError):
                    if STAND_IN.search(pair := base64.b64decode(value[6:]).decode()):
                        changed[name] = f"Basic {base64.b64encode(real(pair).encode()).decode()}"
        return {name: value for name, value in changed.items() if value.isascii() and value.isprintable()}

    def real_target(self, origin: Origin, target: str) -> str:
        """A key goes back only where it was, as a server may echo any other part of a path."""
        for place, keys in self._settings.path_keys.items():
            for name, key in keys.items():
                before = place.path.partition(name)[0]
                if place.origin == origin and target.startswith(f"{before}{name}/"):
                    return target.replace(name, key, 1)
        return target

    def _role(self, origin: Origin) -> Role:
        sole = [*self._settings.indexes, *(place for place, index in self._project.items() if index.sole)]
        if is_public_registry(origin):
            is_main = any(origin.host in each.registries for each in ECOSYSTEMS.values())
            return Role.ESSENTIAL if is_main else Role.SEARCHED
        if any(place.origin == origin for place in sole):
            return Role.ESSENTIAL
        searched = (*self._project, *self._settings.file_servers)
        return Role.SEARCHED if any(place.origin == origin for place in searched) else Role.OTHER

    def _login(self, origin: Origin, path: str) -> Login:
        """That of the longest path which holds this one; else the host's; else the origin's nearest."""
        if origin.scheme == "http" and not self._is_named_source(origin):
            return {}
        own = [place for place in self._logins if place.origin == origin]
        holding = [place for place in own if place.holds(origin, path)]
        if not holding and (login := self._host_login(origin)):
            return login
        nearest = max(holding or own, key=lambda p: len(posixpath.commonpath([p.path, path])), default=None)
        return self._logins[nearest] if nearest else {}

    def _host_login(self, origin: Origin) -> Login:
        logins = self._settings.host_logins
        is_index = any(place.origin == origin for place in self._settings.indexes)
        return logins.get(origin.host) or (logins.get("", {}) if is_index else {})

    def _is_named_source(self, origin: Origin) -> bool:
        places = (*self._sources, *self._settings.file_servers)
        return bool(loopback_address(origin.host)) or any(place.origin == origin for place in places)

    def _has_login(self, origin: Origin) -> bool:
        has_host_login = origin.host in self._settings.host_logins and self.is_named(origin)
        return has_host_login or any(place.origin == origin for place in self._logins)

    def _is_users(self, origin: Origin) -> bool:
        """Whether the user's settings name it, if only by its host."""
        settings = self._settings
        if any(place.origin == origin for place in (*settings.logins, *settings.file_servers)):
            return True
        patterns = (*settings.host_logins, *settings.private_hosts)
        return origin.port == PORTS["https"] and any(fnmatch(origin.host, each) for each in patterns)

    def _is_vouched_for(self, origin: Origin) -> bool:
        return self._is_users(origin) or self._has_login(origin) or self._redeems(origin)

    def _redeems(self, origin: Origin) -> bool:
        declaring = {place.origin for place, index in self._project.items() if index.name == WITH_CREDENTIALS}
        is_repository = origin in declaring | self._settings.gradle_servers and not is_public_registry(origin)
        return is_repository and bool(self._settings.stand_ins)


def is_public_registry(origin: Origin) -> bool:
    hosts = (host for each in ECOSYSTEMS.values() for host in each.registries + each.other_registries)
    return origin == Origin("https", origin.host, 443) and origin.host in hosts


def _place(index: Index) -> Place:
    if "${" in index.url or not (place := Place.of(index.url)):
        raise InputError(
            f"The project takes packages from {index.url}, which is no address that Assay can use.",
            "Give its address under `replace_indexes` in assay.toml.",
        )
    return place


def _origins(urls: Iterable[str]) -> set[Origin]:
    roots = {"/".join(url.split("/")[:3]) for url in urls}
    return {place.origin for place in map(Place.of, roots) if place}
