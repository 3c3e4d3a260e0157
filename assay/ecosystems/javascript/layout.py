"""Which files are code, tests, and the runners' settings."""

import posixpath

from assay.ecosystems.paths import matcher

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
# These go with the tests, but changing them makes no commit a candidate. vitest also reads vite's settings.
WITH_THE_TESTS = (
    *(pattern for patterns in SETTINGS.values() for pattern in patterns),
    *("vite.config.*", "jest[.-]setup.*", "vitest[.-]setup.*", "setupTests.*", "*.test-d.ts"),
)


def is_code(path: str) -> bool:
    return path.endswith(SUFFIXES) and not is_excluded(path)


def is_excluded(path: str) -> bool:
    return "/node_modules/" in f"/{path}" or goes_with_tests(path)


def goes_with_tests(path: str) -> bool:
    return matcher(WITH_THE_TESTS)(path)


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) == "package.json"
