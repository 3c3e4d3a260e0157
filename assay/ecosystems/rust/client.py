"""cargo's config.toml, credentials.toml and variables."""

import json
import os
import re
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any

from assay.ecosystems.network_settings import NetworkSettings, found, reading
from assay.sandbox.network.addresses import Place

FILES = ("config", "config.toml", "credentials", "credentials.toml")
VARIABLE = re.compile(r"CARGO_REGISTRIES_(\w+)_(INDEX|TOKEN|PROTOCOL)")
PLAIN = {
    "net": ("retry", "git-fetch-with-cli"),
    "http": ("timeout", "multiplexing"),
    "registry": ("default",),
}
PLAIN_VARIABLES = ("CARGO_NET_RETRY", "CARGO_NET_GIT_FETCH_WITH_CLI", "CARGO_HTTP_TIMEOUT")
SOURCE_KEYS = ("replace-with", "directory", "local-registry", "branch", "tag", "rev")


def read(settings: NetworkSettings) -> None:
    home = Path(os.environ.get("CARGO_HOME") or "~/.cargo")
    registries: dict[str, dict[str, str]] = defaultdict(dict)  # by their names in variables
    kept: dict[tuple[str, ...], object] = {}
    for path in found(*(str(home / name) for name in FILES)):
        with reading(path) as text:
            document = tomllib.loads(text)
            for name, table in document.get("registries", {}).items():
                registries[name.upper().replace("-", "_")] |= {
                    key: str(value) for key, value in table.items()
                }
            kept |= _without_secrets(settings, document)
    for variable in filter(None, map(VARIABLE.fullmatch, os.environ)):
        registries[variable[1]][variable[2].lower()] = os.environ[variable[0]]
    for name, registry in registries.items():
        _add_registry(settings, name, registry)
    lines = (f"{'.'.join(map(json.dumps, key))} = {json.dumps(value)}\n" for key, value in kept.items())
    settings.files["cargo-config.toml"] = "".join(lines).encode()
    settings.variables |= {name: os.environ[name] for name in PLAIN_VARIABLES if name in os.environ}


def _add_registry(settings: NetworkSettings, name: str, registry: dict[str, str]) -> None:
    prefix = f"CARGO_REGISTRIES_{name}"
    login = settings.header("", registry["token"]) if registry.get("token") else None
    if login:
        settings.variables[f"{prefix}_TOKEN"] = "assay"  # cargo stops if it has none to send
    if "protocol" in registry:
        settings.variables[f"{prefix}_PROTOCOL"] = registry["protocol"]
    if "index" in registry:
        # A git index has a login of git's, and the token serves only its downloads.
        url = settings.index(registry["index"])
        if f"{prefix}_INDEX" in os.environ:  # a variable outranks the project's settings, and a file does not
            settings.variables[f"{prefix}_INDEX"] = url
        if login and (place := Place.of(url)):
            settings.logins.setdefault(
                place if url.startswith("sparse+") else place._replace(path="/api/"), login
            )
    elif login:
        settings.named_logins["rust", name] = login


def _without_secrets(settings: NetworkSettings, document: dict[str, Any]) -> dict[tuple[str, ...], object]:
    kept: dict[tuple[str, ...], object] = {
        (table, key): value
        for table, keys in PLAIN.items()
        for key, value in document.get(table, {}).items()
        if key in keys
    }
    for name, source in document.get("source", {}).items():
        kept |= {("source", name, key): source[key] for key in SOURCE_KEYS if key in source}
        kept |= {("source", name, k): settings.index(source[k]) for k in ("registry", "git") if k in source}
    for name, registry in document.get("registries", {}).items():
        if "index" in registry:
            kept["registries", name, "index"] = settings.index(registry["index"])
    http = document.get("http", {})
    settings.authorities += found(http.get("cainfo"))
    if proxy := http.get("proxy"):
        settings.proxies["rust"] = {"http": str(proxy), "https": str(proxy)}
    return kept
