"""Go: modules are locked by their own go.sum, and `test2json` reports on the compiled tests."""

import re
from functools import partial

from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.go import anticheat, client, environment, gopath, grammar, linters, selection, steps
from assay.ecosystems.go.report import read_test_events
from assay.ecosystems.needs import first_cause
from assay.ecosystems.paths import literal
from assay.history import Snapshot
from assay.records.task import Protected


def _with_vendor_folders(usual: Protected, tip: Snapshot) -> Protected:
    listed = (path for path in tip.files if f"/{path}".endswith("/vendor/modules.txt"))
    vendored = {literal(path).removesuffix("modules.txt"): "go" for path in listed}
    return usual.model_copy(update={"mixed": {**usual.mixed, **vendored}})


ECOSYSTEM = Ecosystem(
    name="go",
    suffixes={"Go": (".go",)},
    grammars=grammar.GRAMMARS,
    is_excluded=lambda path: "/vendor/" in f"/{path}",
    manifests=("go.mod",),
    inert=(r"(^|/)go\.(mod|sum|work|work\.sum)$",),
    by_products=ByProducts(generated=("*.test",)),
    test_globs=("*_test.go", "testdata/"),
    # Dependencies go with the tests, so that both sides of a commit build with the same ones.
    mixed_globs=("go.mod", "go.sum", "go.work", "go.work.sum"),
    fit_test_half=_with_vendor_folders,
    selection=selection.RULES,
    readers={selection.REPORT_FORMAT: read_test_events},
    anticheat=anticheat.RULES,
    linters=linters.linters,
    linter_settings=linters.SETTINGS,
    toolchain_package=environment.PACKAGE,
    environments=environment.options,
    finish_toolchain=steps.finish_toolchain,
    build=steps.build,
    install=steps.compile_tests,
    activate=steps.activate,
    build_failure=partial(
        first_cause,
        {r"^go(?: mod download)?: (\S+@[^\s:]+)": "could not fetch {}"},
        "a module or a set-up command failed",
    ),
    missing={
        "program": re.compile(r'exec: "([\w.+-]+)": executable file not found'),
        "module": re.compile(r"(\S+): module lookup disabled|missing go.sum entry for module \w+ \w+ (\S+)"),
    },
    find_need=gopath.need,
    registries=("proxy.golang.org", "sum.golang.org"),
    clients={"go": client.read},
    host_packages=("share/gocode",),
)
