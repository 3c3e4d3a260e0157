"""JavaScript and TypeScript: the project's own package manager installs, and its own runner tests."""

import re
from functools import partial

from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.javascript import (
    anticheat,
    client,
    environment,
    failures,
    grammar,
    halves,
    linters,
    selection,
    steps,
)
from assay.ecosystems.needs import first_cause
from assay.ecosystems.paths import literal, matcher
from assay.ecosystems.report import read_events
from assay.history import Snapshot
from assay.records.task import Protected


def _fitted(usual: Protected, tip: Snapshot) -> Protected:
    fitted = _with_lone_tests(usual, tip)
    settings = [*filter(matcher(halves.ALL_SETTINGS), tip.files)]
    rarer = (globs for globs in halves.RARER_SETTINGS.values() if any(map(matcher(globs), settings)))
    mixed = {glob: "javascript" for globs in rarer for glob in globs}
    # jasmine loads these before any spec.
    specs = (path.rpartition("support/")[0] for path in settings if "/spec/support/jasmine." in f"/{path}")
    helpers = dict.fromkeys(f"{literal(folder)}helpers/" for folder in specs)
    return fitted.model_copy(update={"paths": (*fitted.paths, *helpers), "mixed": {**fitted.mixed, **mixed}})


def _with_lone_tests(usual: Protected, tip: Snapshot) -> Protected:
    """`test.js` is a test beside a manifest; elsewhere it may well be source."""
    lone = (path for path in tip.files if re.search(r"/test\.[cm]?[jt]sx?$", path))
    beside = (literal(path) for path in lone if f"{path.rpartition('/')[0]}/package.json" in tip.files)
    return usual.model_copy(update={"paths": (*usual.paths, *beside)})


ECOSYSTEM = Ecosystem(
    name="javascript",
    suffixes=halves.LANGUAGES,
    grammars=grammar.GRAMMARS,
    is_excluded=halves.is_excluded,
    manifests=("package.json",),
    inert=(
        r"\.d\.[cm]?ts$|\.test-d\.[cm]?tsx?$",
        r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml)$",
        r"(^|/)[jt]sconfig[\w.-]*\.json$",
        r"(^|/)(jest|vitest|vite|ava|eslint|prettier)\.([\w-]+\.)*(config|setup|workspace)\.[\w.-]+$",
        r"(^|/)karma([.-][\w-]+)?\.conf(ig)?\.\w+$",
    ),
    by_products=ByProducts(
        caches=("node_modules",), generated=("*.map", "*.tsbuildinfo"), output_folders=("es", "esm", "cjs")
    ),
    test_globs=(*halves.TEST_NAMES, *halves.TEST_SUPPORT),
    mixed_globs=("package.json", *halves.WITH_THE_TESTS),
    splice=halves.splice,
    fit_test_half=_fitted,
    selection=selection.RULES,
    readers={"events": read_events},
    anticheat=anticheat.RULES,
    linters=linters.linters,
    linter_settings=linters.SETTINGS,
    toolchain_package="nodejs",
    environments=environment.options,
    build=steps.build,
    install=steps.run_build_scripts,
    activate=steps.activate,
    build_failure=partial(first_cause, failures.CULPRITS, "a package or a set-up command failed"),
    find_need=failures.need,
    registries=("registry.npmjs.org", "registry.yarnpkg.com"),
    clients={"npm": client.read},
    certificate_variables=("NODE_EXTRA_CA_CERTS",),
    host_packages=("lib/node_modules", "share/nodejs"),
)
