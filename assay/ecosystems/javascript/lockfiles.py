"""Lock files without registries' addresses, or the noise that would keep neighbouring commits apart.

An address stays only where it is the dependency itself: a git repository, or a tarball of no registry.
"""

import json
import re
from typing import Any

from assay.ecosystems.javascript.halves import Json, parse, table

REGISTRY = "<registry>"  # inside/registries.js puts the user's in its place
IN_REGISTRY = re.compile(r"""https?://[^\s"']*?/((?:@[^/\s]+(?:/|%2[fF]))?[^/\s]+/-/[^\s"'},]+)""")
NPM_NOISE = ("funding", "deprecated", "license")


def npm_lock(text: str) -> str:
    lock = {key: value for key, value in parse(text).items() if key not in ("name", "version")}
    if packages := table(lock, "packages"):
        lock.pop("dependencies", None)  # version 2 says everything twice
        lock["lockfileVersion"] = 3
        for key in ("name", "version", "bin", "engines", "hasInstallScript"):
            table(packages, "").pop(key, None)
    _clean(packages or table(lock, "dependencies"))
    return json.dumps(lock, separators=(",", ":"))


def _clean(entries: Json) -> None:
    entry: Any
    for entry in entries.values():
        if isinstance(entry, dict):
            for key in NPM_NOISE:
                entry.pop(key, None)
            if IN_REGISTRY.match(str(entry.get("resolved"))):
                del entry["resolved"]
            _clean(table(entry, "dependencies"))


def yarn_lock(text: str) -> str:
    text = re.sub(r"""::__archiveUrl=[^\s"]*|%3A%3A__archiveUrl=[^\s"#]*""", "", text)
    return re.sub(rf"""(?m)^(  resolved )"?{IN_REGISTRY.pattern}"?""", rf'\1"{REGISTRY}/\2"', text)


def pnpm_lock(text: str) -> str:
    text = re.sub(r"(?m)^    deprecated: .*\n(?:(?:      .*)?\n(?=      |\n      )|      .*\n)*", "", text)
    text = re.sub(r"(?m), registry: [^,}]+|^ +registry: '?http.*\n", "", text)
    return re.sub(
        rf"(?m), tarball: '?{IN_REGISTRY.pattern}'?|^ +tarball: '?{IN_REGISTRY.pattern}'?\n", "", text
    )
