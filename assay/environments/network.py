"""The user's index, proxy and certificate settings. Online builds get them; nothing that is stored does."""

import configparser
import contextlib
import os
import re
import ssl
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from assay.ecosystems.protocol import SCRIPTS
from assay.errors import InputError, NetworkError

PASSED_ON = re.compile(
    r"(?i:(https?|all|no)_proxy)|UV_(DEFAULT_INDEX|(EXTRA_)?INDEX(_\w+)?|INSECURE_HOST|HTTP_\w+)"
    r"|GO(NO)?(PROXY|SUMDB)|GOPRIVATE|GOINSECURE|(?i:npm_config_registry)|NPM_TOKEN|NODE_AUTH_TOKEN"
    r"|YARN_NPM_(REGISTRY_SERVER|AUTH_\w+)|CARGO_REGISTR(Y|IES)_\w+|ORG_GRADLE_PROJECT_\w+"
)
NAMES_INDEX = re.compile(r"INDEX|GOPROXY|REGISTRY(_SERVER)?$", re.I)
SECRET_NAME = re.compile(r"password|token|auth", re.I)
SECRET_IN_FILE = re.compile(
    r"""(?:password|token|_auth|passphrase)(?:\s*=\s*["']?|>|\s+)([^\s"'<]{4,})""", re.I
)
# A build finds each in SCRIPTS under its name, where the user has one.
CLIENT_FILES = {
    "netrc": ("$NETRC", "~/.netrc"),
    "npmrc": ("$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "~/.npmrc"),
    "go-env": ("$GOENV", "~/.config/go/env", "~/Library/Application Support/go/env"),
    "cargo-config.toml": ("$CARGO_HOME/config.toml", "~/.cargo/config.toml"),
    "cargo-credentials.toml": ("$CARGO_HOME/credentials.toml", "~/.cargo/credentials.toml"),
    "maven-settings.xml": ("~/.m2/settings.xml",),
    "gradle.properties": ("$GRADLE_USER_HOME/gradle.properties", "~/.gradle/gradle.properties"),
    "user-init.gradle": ("$GRADLE_USER_HOME/init.gradle", "~/.gradle/init.gradle"),
}
CERTIFICATES = "certificates.pem"
FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
}
PIP_FILES = ("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")
UV_FILES = ("/etc/uv/uv.toml", "~/.config/uv/uv.toml")
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE")
POINTERS = {
    "netrc": ("NETRC",),
    "npmrc": ("NPM_CONFIG_USERCONFIG",),
    CERTIFICATES: (*CERTIFICATE_VARIABLES, "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"),
}
URL = re.compile(r"\w+://[^\s`'\")<,|]+")
PASSING = re.compile(
    r"error sending request|operation timed out|network timeout|connection (closed|reset)|dns error"
    r"|server error \(5\d\d|429 Too Many|error decoding response body"
    r"|dial tcp|i/o timeout|TLS handshake timeout|\b50[234] (Bad Gateway|Service Unavailable|Gateway Time)"
    r"|\b(ECONNRESET|ECONNREFUSED|E(SOCKET)?TIMEDOUT|EAI_AGAIN|ERR_SOCKET_TIMEOUT|E50[0234])\b"
    r"|spurious network error|(Connect|Read) timed out|status code: (5\d\d|429)",
    re.I,
)
NOT_THE_INDEX = re.compile(
    r"The build backend returned an error|Git operation failed|git ls-remote|\?go-get=1"
    r"|gyp ERR!|npm (ERR!|error) command failed|ELIFECYCLE|node_modules/\S+: Command failed"
)
REFUSED = re.compile(
    r"401 Unauthorized|lack of valid authentication credentials|Missing credentials|\bE401\b|status code: 401"
)


@dataclass(frozen=True)
class NetworkSettings:
    variables: dict[str, str]
    files: dict[str, bytes]

    def redact(self, log: str) -> str:
        secrets = {value for name, value in self.variables.items() if SECRET_NAME.search(name)}
        settings = "\n".join(
            content.decode(errors="replace") for name, content in self.files.items() if name != CERTIFICATES
        )
        secrets |= set(SECRET_IN_FILE.findall(settings))
        hosts = set()
        for address in map(_split, URL.findall(" ".join([*self.variables.values(), settings]))):
            hosts.add(address.netloc.rpartition("@")[2])
            secret = address.password or address.username or ""
            secrets |= {secret, unquote(secret)}
        log = URL.sub(
            lambda url: "<index>" if any(host in url.group() for host in hosts if host) else url.group(), log
        )
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            log = log.replace(secret, "<secret>")
        return re.sub(r"(?<=://)[^/@\s]+@", "", log)


def from_host() -> NetworkSettings:
    """uv's variables outrank uv's files, which outrank pip's settings."""
    pip = _pip_settings()
    variables = {FROM_PIP[key]: " ".join(value.split()) for key, value in pip.items() if key in FROM_PIP}
    variables |= _uv_indexes()
    variables |= {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}
    bundles = [
        *map(os.environ.get, CERTIFICATE_VARIABLES),
        pip.get("cert"),
        ssl.get_default_verify_paths().cafile,
    ]
    files = {}
    for name, places in {**CLIENT_FILES, CERTIFICATES: tuple(filter(None, bundles))}.items():
        paths = (Path(os.path.expandvars(place)).expanduser() for place in places)
        if found := next((path for path in paths if os.access(path, os.R_OK) and path.is_file()), None):
            files[name] = found.read_bytes()
            variables |= dict.fromkeys(POINTERS.get(name, ()), f"{SCRIPTS}/{name}")
    return NetworkSettings(variables, files)


def _split(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:  # a comment in a settings file may hold anything
        return urlsplit("")


def raise_if_not_a_verdict(log: str, inputs: Iterable[bytes]) -> None:
    """A failed online step may show a fault of the network, which says nothing of the commit."""
    words, end = " ".join(log[-4000:].split()), log.strip()[-600:]
    # An address that the project or one of its packages chose may be dead for good.
    own = {
        url.partition("#")[0] for content in inputs for url in URL.findall(content.decode(errors="replace"))
    }
    if any(url in log for url in own) or NOT_THE_INDEX.search(log):
        return
    if REFUSED.search(words):
        raise InputError(f"The package index refused the credentials:\n{end}", "See docs/environments.md.")
    if PASSING.search(words):
        raise NetworkError(f"The package index is not answering:\n{end}", "Repeat the command to resume.")


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    with contextlib.suppress(configparser.Error, UnicodeDecodeError):
        parser.read([*map(os.path.expanduser, PIP_FILES), os.environ.get("PIP_CONFIG_FILE", "")])
    sections = [parser[name] for name in ("global", "install") if name in parser]
    settings = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
    named = (
        (name[4:].lower().replace("_", "-"), value)
        for name, value in os.environ.items()
        if name.startswith("PIP_")
    )
    return {**settings, **dict(named)}


def _uv_indexes() -> dict[str, str]:
    variables = {}
    for path in (*map(os.path.expanduser, UV_FILES), os.environ.get("UV_CONFIG_FILE", "")):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            settings = tomllib.loads(Path(path).read_text())
            if "index-url" in settings:
                variables["UV_INDEX_URL"] = settings["index-url"]
            for index in settings.get("index", ()):
                entry = f"{index['name']}={index['url']}" if "name" in index else index["url"]
                if index.get("default"):
                    variables["UV_DEFAULT_INDEX"] = entry
                elif not index.get("explicit"):
                    variables["UV_INDEX"] = f"{variables.get('UV_INDEX', '')} {entry}".strip()
    return variables
