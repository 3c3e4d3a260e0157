"""The two halves of package.json: the runner's settings and test scripts, and all the rest."""

import json
import re
from typing import Any

from assay.ecosystems.javascript.layout import is_manifest

Json = dict[str, Any]
RUNNER_KEYS = ("jest", "mocha", "vitest")
TEST_SCRIPT = re.compile(r"(pre|post)?test(:.*)?")


def parse(text: str | None) -> Json:
    """Empty unless the text is an object."""
    try:
        found = json.loads((text or "").encode(errors="surrogatepass"))  # as bytes, it may have a BOM
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def table(document: Json, key: str) -> Json:
    found = document.get(key)
    return found if isinstance(found, dict) else {}


def splice(path: str, old: str | None, new: str | None) -> str | None:
    if not is_manifest(path):
        return new
    before, after = parse(old), parse(new)
    merged = _with(before, after, [*RUNNER_KEYS])
    old_scripts, new_scripts = table(before, "scripts"), table(after, "scripts")
    scripts = _with(
        old_scripts, new_scripts, [*filter(TEST_SCRIPT.fullmatch, {**old_scripts, **new_scripts})]
    )
    if scripts != old_scripts:
        merged["scripts"] = scripts
    if merged == before:
        return old
    if {"scripts": {}, **merged} == {"scripts": {}, **after}:
        return new
    model = old or new or ""
    indent = re.search(r'^[ \t]+(?=")', model, re.M)
    text = json.dumps(merged, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    text = re.sub("[\ud800-\udfff]", lambda half: f"\\u{ord(half[0]):x}", text)
    return text.replace("\n", "\r\n") if "\r\n" in model else text


def _with(old: Json, new: Json, keys: list[str]) -> Json:
    kept = {key: value for key, value in old.items() if key not in keys or key in new}
    return kept | {key: new[key] for key in keys if key in new}
