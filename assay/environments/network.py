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
from urllib.parse import unquote, urlsplit

from assay.ecosystems.protocol import SCRIPTS
from assay.errors import AssayError, InputError, NetworkError

PASSED_ON = re.compile(
    r"(?i:(https?|all|no)_proxy)|UV_(DEFAULT_INDEX|(EXTRA_)?INDEX(_\w+)?|INSECURE_HOST|HTTP_\w+)"
)
FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
}
PIP_FILES = ("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")
UV_FILES = ("/etc/uv/uv.toml", "~/.config/uv/uv.toml")
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE")
URL = re.compile(r"\w+://[^\s`'\")]+")
PASSING = re.compile(
    r"error sending request|operation timed out|network timeout|connection (closed|reset)|dns error"
    r"|server error \(5\d\d|429 Too Many|error decoding response body",
    re.I,
)
NOT_THE_INDEX = ("The build backend returned an error", "Git operation failed")
REFUSED = re.compile(r"401 Unauthorized|lack of valid authentication credentials|Missing credentials")


@dataclass(frozen=True)
class NetworkSettings:
    variables: dict[str, str]
    files: dict[str, bytes]

    def redact(self, log: str) -> str:
        secrets = {value for name, value in self.variables.items() if name.endswith("_PASSWORD")}
        secrets |= set(re.findall(r"password\s+(\S+)", self.files.get("netrc", b"").decode(errors="replace")))
        hosts = set()
        for address in map(urlsplit, URL.findall(" ".join(self.variables.values()))):
            hosts.add(address.netloc.rpartition("@")[2])
            secret = address.password or address.username or ""
            secrets |= {secret, unquote(secret)}
        log = URL.sub(
            lambda url: "<index>" if any(host in url.group() for host in hosts) else url.group(), log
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
    for name, variable_names, candidates in (
        ("certificates.pem", (*CERTIFICATE_VARIABLES, "GIT_SSL_CAINFO"), bundles),
        ("netrc", ("NETRC",), [os.environ.get("NETRC"), os.path.expanduser("~/.netrc")]),
    ):
        if found := next((path for path in candidates if path and os.access(path, os.R_OK)), None):
            files[name] = Path(found).read_bytes()
            variables |= dict.fromkeys(variable_names, f"{SCRIPTS}/{name}")
    return NetworkSettings(variables, files)


def raise_if_not_a_verdict(log: str, inputs: Iterable[bytes]) -> None:
    """A failed online step may show a fault of the network or the disk, which says nothing of the commit."""
    words, end = " ".join(log[-4000:].split()), log.strip()[-600:]
    if "No space left on device" in words:
        raise AssayError(
            "The disk filled up while an environment was built.", "Free some space, then repeat."
        )
    # An address that the project or one of its packages chose may be dead for good.
    own = {
        url.partition("#")[0] for content in inputs for url in URL.findall(content.decode(errors="replace"))
    }
    if any(url in log for url in own) or any(sign in log for sign in NOT_THE_INDEX):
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
