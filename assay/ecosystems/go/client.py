"""Go's variables, and what `go env -w` saved."""

import os
import re

from assay.ecosystems.network_settings import NetworkSettings, found, reading

FILES = ("$GOENV", "$XDG_CONFIG_HOME/go/env", "~/.config/go/env", "~/Library/Application Support/go/env")
PATTERN_LISTS = ("GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE")


def read(settings: NetworkSettings) -> None:
    chosen: dict[str, str] = {}
    for path in found(*FILES)[:1]:
        with reading(path) as text:
            chosen |= re.findall(r"(?m)^(\w+)=(.*)$", text)
    chosen |= {name: value for name, value in os.environ.items() if value}
    settings.variables |= {name: chosen[name] for name in (*PATTERN_LISTS, "GOVCS") if name in chosen}
    proxies = re.sub(r"(^|[,|])(?=[\w-]+\.[\w.-]+(?:[:/,|]|$))", r"\1https://", chosen.get("GOPROXY", ""))
    for name, value in {"GOPROXY": proxies, "GOSUMDB": chosen.get("GOSUMDB")}.items():
        if value:
            settings.variables[name] = re.sub(r"\w+://[^\s,|]+", lambda url: settings.index(url[0]), value)
    for name in ("GOPRIVATE", "GONOPROXY"):
        settings.private_hosts += _hosts(chosen.get(name, ""))
    settings.unverified.update(_hosts(chosen.get("GOINSECURE", "")))


def _hosts(patterns: str) -> list[str]:
    return [pattern.strip().partition("/")[0] for pattern in patterns.split(",") if "." in pattern]
