"""Rust: cargo builds the tests, also those inside source files, and libtest reports on them."""

import re
from functools import partial

from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.needs import first_cause
from assay.ecosystems.paths import TEST_FOLDERS, literal, matcher
from assay.ecosystems.rust import (
    anticheat,
    client,
    environment,
    grammar,
    inline,
    linters,
    selection,
    steps,
    vendoring,
)
from assay.ecosystems.rust.modules import test_only_paths
from assay.ecosystems.rust.registries import SETTINGS_FILES
from assay.ecosystems.rust.report import read_libtest
from assay.history import Snapshot
from assay.records.task import Protected


def _with_test_modules(usual: Protected, tip: Snapshot) -> Protected:
    is_covered = matcher((*TEST_FOLDERS, *usual.paths))
    declared = (literal(path) for path in test_only_paths(tip) if not is_covered(path))
    return usual.model_copy(update={"paths": (*usual.paths, *declared)})


ECOSYSTEM = Ecosystem(
    name="rust",
    suffixes={"Rust": (".rs",)},
    grammars=grammar.GRAMMARS,
    manifests=("Cargo.toml",),
    inert=(r"(^|/)Cargo\.toml$",),
    by_products=ByProducts(build_folders=("target",)),
    test_globs=("tests.rs", "**/snapshots/*.snap", "proptest-regressions/"),
    # Dependencies go with the tests, so that both sides of a commit build with the same ones.
    mixed_globs=("*.rs", "Cargo.toml", "Cargo.lock", *(f"**/{name}" for name in SETTINGS_FILES)),
    splice=inline.splice,
    fit_test_half=_with_test_modules,
    selection=selection.RULES,
    readers={selection.REPORT_FORMAT: read_libtest},
    anticheat=anticheat.RULES,
    linters=linters.linters,
    linter_settings=linters.SETTINGS,
    toolchain_package="rust",
    environments=environment.options,
    build=vendoring.build,
    install=steps.compile_tests,
    activate=steps.activate,
    build_failure=partial(
        first_cause,
        {r"failed to (?:download|get|load source for dependency) `([^`]+)`": "could not fetch {}"},
        "a crate or a set-up command failed",
    ),
    missing={
        "library": re.compile(r"The system library `([^`]+)` required by crate|cannot find -l([\w.+-]+)"),
        "program": re.compile(
            r"[Ii]s `([\w.+-]+)` (?:not )?installed|Could not find `(protoc)`|linker `(\S+)` not"
        ),
    },
    registries=("index.crates.io", "static.crates.io"),
    clients={"cargo": client.read},
    certificate_variables=("CARGO_HTTP_CAINFO",),
    host_packages=("share/cargo",),
)
