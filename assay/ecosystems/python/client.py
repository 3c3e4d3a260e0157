"""pip's and uv's settings, as uv's variables. Those outrank uv's files, which outrank pip's settings."""

import configparser
import os
import re
import tomllib
from typing import Any

from assay.ecosystems.network_settings import NetworkSettings, found, reading

PIP_FILES = (
    *("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
    *("~/Library/Application Support/pip/pip.conf", "$XDG_CONFIG_HOME/pip/pip.conf", "$PIP_CONFIG_FILE"),
)
UV_FILES = ("/etc/uv/uv.toml", "~/.config/uv/uv.toml", "$XDG_CONFIG_HOME/uv/uv.toml", "$UV_CONFIG_FILE")
FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
}
INDEX_LISTS = ("UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX")
PLAIN = ("UV_INSECURE_HOST", "UV_INDEX_STRATEGY", "UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES")
NAMED_LOGIN = re.compile(r"((?:UV_INDEX|POETRY_HTTP_BASIC)_(\w+))_(?:USERNAME|PASSWORD)")


def read(settings: NetworkSettings) -> None:
    pip = _pip_settings()
    chosen = {FROM_PIP[key]: value for key, value in pip.items() if key in FROM_PIP}
    for path in dict.fromkeys(found(*UV_FILES)):
        with reading(path) as text:
            _add_uv_indexes(tomllib.loads(text), chosen)
    chosen |= {name: os.environ[name] for name in (*INDEX_LISTS, *PLAIN) if name in os.environ}
    for login in filter(None, map(NAMED_LOGIN.fullmatch, os.environ)):
        user, password = (os.environ.get(f"{login[1]}_{part}", "") for part in ("USERNAME", "PASSWORD"))
        settings.named_logins["python", login[2]] = settings.basic(user, password)
    for name, value in chosen.items():
        words = [_index(settings, word) if name in INDEX_LISTS else word for word in value.split()]
        settings.variables[name] = " ".join(words)
    for host in chosen.get("UV_INSECURE_HOST", "").split():
        settings.unverified.add(re.sub(r"^\w+://|:\d+/?$", "", host))
    settings.authorities += found(pip.get("cert"))
    if proxy := pip.get("proxy"):
        settings.proxies["python"] = {"http": proxy, "https": proxy}


def _index(settings: NetworkSettings, entry: str) -> str:
    named = re.fullmatch(r"([\w.-]+)=(.*)", entry)
    if not named:
        return settings.index(entry)
    login = settings.named_logins.pop(("python", re.sub(r"\W", "_", named[1]).upper()), None)
    return f"{named[1]}={settings.index(named[2], login)}"


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in found(*PIP_FILES):
        with reading(path, configparser.Error) as text:
            parser.read_string(text)
    sections = [parser[name] for name in ("global", "install") if name in parser]
    pairs = [pair for section in sections for pair in section.items()]
    pairs += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.replace("_", "-"): value for key, value in pairs}


def _add_uv_indexes(document: dict[str, Any], chosen: dict[str, str]) -> None:
    for table in (document, document.get("pip", {})):
        if "index-url" in table:
            chosen["UV_INDEX_URL"] = str(table["index-url"])
        if "extra-index-url" in table:
            chosen["UV_EXTRA_INDEX_URL"] = " ".join(table["extra-index-url"])
    for index in document.get("index", ()):
        entry = f"{index['name']}={index['url']}" if "name" in index else str(index["url"])
        if index.get("default"):
            chosen["UV_DEFAULT_INDEX"] = entry
        elif not index.get("explicit"):
            chosen["UV_INDEX"] = f"{chosen.get('UV_INDEX', '')} {entry}"
