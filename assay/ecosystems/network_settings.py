"""The user's package settings, in two parts: what a build is given, and what stays outside with the relay."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from assay.errors import InputError
from assay.sandbox.network.addresses import URL, USER_INFO, Origin, Place

Login = Mapping[str, str]  # headers

STAND_IN = re.compile(r"assay-stand-in-\d{3}")
SHORTEST_SECRET = 4  # blanking anything shorter would garble a log
# Cloudsmith, Gemfury and others take a token as a part of the address.
_KEY_IN_PATH = re.compile(
    r"(?<=/)(?:(?=[^/]*\d)(?=[^/]*[a-z])(?=[^/]*[A-Z])[A-Za-z0-9]{16,}|[0-9a-f]{32,})(?=/)"
)


@dataclass(repr=False)
class NetworkSettings:
    # A build gets these two. Each reader writes them afresh, from the settings that it knows to be no secret.
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # in SCRIPTS

    indexes: list[Place] = field(default_factory=list)
    file_servers: list[Place] = field(default_factory=list)  # other addresses that may serve packages
    gradle_servers: set[Origin] = field(default_factory=set)  # those of them that Gradle's settings name
    private_hosts: list[str] = field(default_factory=list)  # glob patterns
    logins: dict[Place, Login] = field(default_factory=dict)
    host_logins: dict[str, Login] = field(default_factory=dict)  # "" stands for any index of the user's
    # By ecosystem and name, for an index whose address only the project gives.
    named_logins: dict[tuple[str, str], Login] = field(default_factory=dict)
    stand_ins: dict[str, str] = field(default_factory=dict)  # what a build gets, and the value that it hides
    path_keys: dict[Place, dict[str, str]] = field(default_factory=dict)  # the stand-ins in an index's path
    secrets: set[str] = field(default_factory=set)

    proxies: dict[str, dict[str, str]] = field(default_factory=dict)  # by ecosystem, then http, https or no
    authorities: list[Path] = field(default_factory=list)  # files of certificates to trust
    unverified: set[str] = field(default_factory=set)  # hosts whose certificates the user does not check

    def index(self, url: str, login: Login | None = None) -> str:
        """Notes an index of the user's, and gives its address as a build may see it."""
        return self._note(self.indexes, url, login)

    def file_server(self, url: str, login: Login | None = None) -> str:
        return self._note(self.file_servers, url, login)

    def basic(self, user: str, password: str) -> Login:
        self.secrets.add(password or user)
        return self.header("Basic", base64.b64encode(os.fsencode(f"{user}:{password}")).decode())

    def header(self, scheme: str, token: str, name: str = "Authorization") -> Login:
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("a token cannot be sent as a header")
        self.secrets |= {token, token.rpartition(" ")[2]}
        return {name: f"{scheme} {token}".strip()}

    def stand_in(self, secret: str) -> str:
        known = next((name for name, value in self.stand_ins.items() if value == secret), None)
        name = known or f"assay-stand-in-{len(self.stand_ins):03}"
        self.stand_ins[name] = secret
        return name

    def proxies_for(self, ecosystem: str) -> Mapping[str, str]:
        known = self.proxies
        usual = known.get("", {})
        if ecosystem == "custom" and not usual.keys() - {"no"}:  # its commands may use any package manager
            return next((each for name, each in known.items() if name), usual)
        return {**usual, **{key: value for key, value in known.get(ecosystem, {}).items() if value}}

    def redact(self, log: str) -> str:
        hosts = {place.origin.authority for place in self.indexes}
        log = URL.sub(lambda url: "<index>" if any(host in url[0] for host in hosts) else url[0], log)
        for secret in sorted(self.secrets, key=len, reverse=True):
            log = log.replace(secret, "<secret>") if len(secret) >= SHORTEST_SECRET else log
        return USER_INFO.sub("", log)

    def _note(self, places: list[Place], url: str, login: Login | None) -> str:
        plain = USER_INFO.sub("", url).partition("?")[0]
        if not (place := Place.of(plain)):
            return plain
        parts = urlsplit(url)
        if parts.username or parts.password:
            login = self.basic(unquote(parts.username or ""), unquote(parts.password or ""))
        keys = {self.stand_in(key): key for key in _KEY_IN_PATH.findall(place.path)[:1]}
        for name, key in keys.items():
            self.secrets.add(key)
            plain, place = plain.replace(key, name), place._replace(path=place.path.replace(key, name))
            self.path_keys[place] = keys
        places.append(place)
        if login:
            self.logins[place] = login
        return plain


def found(*places: str | None) -> list[Path]:
    """Those that are files. A place may start with `~` or a variable."""
    paths = (Path(os.path.expandvars(place)).expanduser() for place in places if place)
    return [path for path in paths if os.path.isfile(path)]


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[str]:
    """A settings file's text. A parser's own message is not shown, as it may quote a password."""
    faults += (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError)
    try:
        yield path.read_text(encoding="utf-8-sig")
    except faults as error:
        line = re.search(r"\bline:? +(\d+)", str(error))
        cause = f"it is not valid{f' at line {line[1]}' if line else ''}"
        if isinstance(error, OSError | UnicodeError):
            cause = getattr(error, "strerror", None) or "it is not UTF-8"
        raise InputError(
            f"{path} cannot be read: {cause}.", "Mend it. It may say where your packages come from."
        ) from None
