"""Which files are code, tests and the runners' settings, and the two halves of package.json."""

import json
import posixpath
import re
from typing import Any

from assay.ecosystems.paths import matcher

Json = dict[str, Any]
RUNNER_KEYS = ("jest", "mocha", "vitest", "ava", "tap")
TEST_SCRIPT = re.compile(r"(pre|post)?test(:.*)?")
EXTENSIONS = ("[jt]s", "[jt]sx", "[cm][jt]s")
LANGUAGES = {
    "JavaScript": (".js", ".jsx", ".mjs", ".cjs", ".mjsx", ".cjsx"),
    "TypeScript": (".ts", ".tsx", ".mts", ".cts", ".mtsx", ".ctsx"),
}
SUFFIXES = sum(LANGUAGES.values(), ())
TEST_NAMES = tuple(
    f"{stem}.{extension}"
    for stem in ("*.test", "*.tests", "*.spec", "*_test", "**/spec/**/*[Ss]pec", "/test", "/test-*")
    for extension in EXTENSIONS
)
TEST_SUPPORT = ("__test__/", "__mocks__/", "__fixtures__/", *(f"*.{end}.snap*" for end in EXTENSIONS))
SETTINGS = {
    "vitest": ("vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest.projects.*"),
    "jest": ("jest.config.*", "jest.*.config.*", "jest-preset.*", "jest.preset.*"),
    "mocha": (".mocharc*", "mocha.opts"),
}
# These join the test half only in a repository that has them.
RARER_SETTINGS = {
    "ava": ("ava.config.*",),
    "tap": (".taprc",),
    "jasmine": ("jasmine.json", "**/spec/support/jasmine.*"),
    "karma": ("karma.conf.*", "karma.config.*", "karma[.-]*.conf.*", "karma[.-]*.config.*"),
}
ALL_SETTINGS = tuple(glob for globs in (*SETTINGS.values(), *RARER_SETTINGS.values()) for glob in globs)
# These go with the tests, but changing them makes no commit a candidate. vitest also reads vite's settings.
WITH_THE_TESTS = (
    *(pattern for patterns in SETTINGS.values() for pattern in patterns),
    *("vite.config.*", "jest[.-]setup.*", "vitest[.-]setup.*", "setupTests.*", "*.test-d.ts"),
)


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


def is_code(path: str) -> bool:
    return path.endswith(SUFFIXES) and not is_excluded(path)


def is_excluded(path: str) -> bool:
    return "/node_modules/" in f"/{path}" or goes_with_tests(path)


def goes_with_tests(path: str) -> bool:
    return matcher((*WITH_THE_TESTS, *ALL_SETTINGS))(path)


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) == "package.json"
