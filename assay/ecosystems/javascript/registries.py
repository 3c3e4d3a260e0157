"""Which registries a project names, in the terms of .npmrc."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from assay.ecosystems.base import Index, replacement
from assay.ecosystems.javascript.halves import table
from assay.ecosystems.javascript.packages import NodeWorkspace, read_yaml

REGISTRY_KEY = re.compile(r"(@[^\s:]+:)?registry")
PUBLIC = re.compile(r"https?://registry\.(npmjs\.(org|com)|yarnpkg\.com)/?")
SETTING = re.compile(
    r"""^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|(.*?))(?:[ \t]+[#;].*)?[ \t\r]*$""", re.M
)
CLASSIC_SETTING = re.compile(rf"""^"?({REGISTRY_KEY.pattern})"?[ \t]+"?([^\s"]+)""", re.M)


def parse_npmrc(text: str) -> dict[str, str]:
    return {key: "".join(value) for key, *value in SETTING.findall(text)}


def from_yarnrc(document: dict[str, Any]) -> dict[str, str]:
    scopes = table(document, "npmScopes")
    tables = {"registry": document, **{f"@{name}:registry": table(scopes, name) for name in scopes}}
    return {key: str(url) for key, each in tables.items() if (url := each.get("npmRegistryServer"))}


def named_by(workspace: NodeWorkspace, replaced: Mapping[str, str]) -> str:
    """As lines of an .npmrc, with no login. The user's mirror may stand in for the public registry."""
    top, pnpm = workspace.top, workspace.pnpm_settings
    named = {key: url for key, _, url in CLASSIC_SETTING.findall(top.text(".yarnrc"))}
    named |= {key: url for key, url in parse_npmrc(top.text(".npmrc")).items() if REGISTRY_KEY.fullmatch(key)}
    named |= from_yarnrc(read_yaml(top.text(".yarnrc.yml")))
    for scope, url in {"default": pnpm.get("registry"), **table(pnpm, "registries")}.items():
        if url:
            named["registry" if scope == "default" else f"{scope}:registry"] = str(url)
    named = {key: re.sub(r"\$\{\w+:?-([^}]*)\}", r"\1", url) for key, url in named.items() if url}
    named = {key: re.sub(r"(?<=://)[^/]+@", "", url) for key, url in named.items()}
    named = {key: new for key, url in named.items() if (new := replacement(url, replaced))}
    if PUBLIC.fullmatch(named.get("registry", "https://registry.npmjs.org")):
        named = {key: url for key, url in named.items() if not PUBLIC.fullmatch(url)}
    return "".join(f"{key}={url}\n" for key, url in sorted(named.items()))


def indexes(files: Mapping[str, str]) -> tuple[Index, ...]:
    """Those that the .npmrc files of a request or a lock name."""
    settings = (parse_npmrc(text) for path, text in files.items() if posixpath.basename(path) == ".npmrc")
    return tuple(Index(url) for each in settings for key, url in each.items() if REGISTRY_KEY.fullmatch(key))
