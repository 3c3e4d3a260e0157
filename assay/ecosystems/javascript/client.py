"""npm's and yarn's settings, as one .npmrc. `inside/registries.js` hands that on to yarn."""

import base64
import os
import re
from typing import Any

import yaml

from assay.ecosystems.base import SCRIPTS
from assay.ecosystems.javascript.registries import REGISTRY_KEY, from_yarnrc, parse_npmrc
from assay.ecosystems.network_settings import Login, NetworkSettings, found, reading
from assay.sandbox.network.addresses import URL, Place

PUBLIC = "https://registry.npmjs.org/"
PLAIN = re.compile(r"fetch-[\w-]+|maxsockets|(legacy|strict)-peer-deps|omit-lockfile-registry-resolved")
BINARY_MIRROR = re.compile(r"[\w-]*(mirror|binary[_-](site|host)|dist[_-]?url)", re.I)
SECRET_KEY = re.compile(r"(?:(//.*):)?(_authToken|_auth|_password)")
VARIABLE = re.compile(r"\$\{(\w+)(?:\?|:?-([^}]*))?\}")


def read(settings: NetworkSettings) -> None:
    chosen: dict[str, str] = {}
    for path in found("~/.yarnrc.yml"):
        with reading(path, yaml.YAMLError) as text:
            chosen |= _from_yarn(yaml.safe_load(text) or {})
    for path in found("$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "~/.npmrc")[:1]:
        with reading(path) as text:
            chosen |= parse_npmrc(text)
    chosen = {_expand(key): _expand(value) for key, value in chosen.items()}
    chosen |= _from_variables(chosen)
    for key, value in chosen.items():
        if value and (secret := SECRET_KEY.fullmatch(key)):
            _add_login(settings, chosen, secret[1], secret[2])
    kept = {key: value for key, value in chosen.items() if PLAIN.fullmatch(key)}
    for key, value in chosen.items():
        if value and REGISTRY_KEY.fullmatch(key):
            kept[key] = settings.index(value)
        elif BINARY_MIRROR.fullmatch(key) and URL.fullmatch(value):
            kept[key] = settings.file_server(value)
    settings.files["npmrc"] = "".join(f"{key}={value}\n" for key, value in kept.items()).encode()
    settings.variables["NPM_CONFIG_USERCONFIG"] = f"{SCRIPTS}/npmrc"
    _add_transport(settings, chosen)


def _expand(text: str) -> str:
    return VARIABLE.sub(lambda name: os.environ.get(name[1]) or name[2] or "", text)


def _from_variables(chosen: dict[str, str]) -> dict[str, str]:
    named = {}
    for name, value in os.environ.items():
        if value and name.lower().startswith("npm_config_"):
            key = name[len("npm_config_") :]
            named[key if key.startswith("//") else re.sub(r"(?<=.)_", "-", key).lower()] = value
    yarn = {
        "npmRegistryServer": os.environ.get("YARN_NPM_REGISTRY_SERVER") or (chosen | named).get("registry"),
        "npmAuthToken": os.environ.get("YARN_NPM_AUTH_TOKEN"),
        "npmAuthIdent": os.environ.get("YARN_NPM_AUTH_IDENT"),
    }
    return {key: value for key, value in _from_yarn(yarn).items() if key not in chosen} | named


def _from_yarn(document: dict[str, Any]) -> dict[str, str]:
    usual = document.get("npmRegistryServer") or PUBLIC
    tables = [(usual, document), *document.get("npmRegistries", {}).items()]
    tables += [
        (each.get("npmRegistryServer", usual), each) for each in document.get("npmScopes", {}).values()
    ]
    converted = from_yarnrc(document)
    for url, table in tables:
        address = _expand(url).partition("//")[2]
        if token := table.get("npmAuthToken"):
            converted[f"//{address}:_authToken"] = str(token)
        if ident := _expand(table.get("npmAuthIdent") or ""):
            converted[f"//{address}:_auth"] = (
                base64.b64encode(ident.encode()).decode() if ":" in ident else ident
            )
    return converted


def _add_login(settings: NetworkSettings, chosen: dict[str, str], address: str | None, kind: str) -> None:
    prefix = f"{address}:" if address else ""
    value = chosen[prefix + kind]
    login: Login
    if kind == "_password":
        login = settings.basic(chosen.get(f"{prefix}username", ""), os.fsdecode(base64.b64decode(value)))
    elif kind == "_auth":
        user, _, password = os.fsdecode(base64.b64decode(value)).partition(":")
        login = settings.basic(user, password)
    else:
        login = settings.header("Bearer", value)
    # A key names no scheme. The relay sends a login in the clear only to an index that is set as http.
    urls = [f"https:{address}", f"http:{address}"] if address else [chosen.get("registry") or PUBLIC]
    settings.logins |= dict.fromkeys(filter(None, map(Place.of, urls)), login)


def _add_transport(settings: NetworkSettings, chosen: dict[str, str]) -> None:
    settings.authorities += found(chosen.get("cafile"))
    if chosen.get("strict-ssl") == "false":
        named = (Place.of(url) for key, url in {"registry": PUBLIC, **chosen}.items() if "registry" in key)
        settings.unverified |= {place.origin.host for place in named if place}
    proxy, secure = (chosen.get(key, "") for key in ("proxy", "https-proxy"))
    if "://" in proxy + secure:
        settings.proxies["javascript"] = {
            "http": proxy or secure,
            "https": secure or proxy,
            "no": chosen.get("noproxy", ""),
        }
