"""C and C++: CMake builds the selected tests, and their framework or CTest reports on them."""

import posixpath
import re

from assay.ecosystems.cpp import (
    anticheat,
    environment,
    failures,
    grammar,
    linters,
    registration,
    selection,
    steps,
)
from assay.ecosystems.cpp.names import HEADERS, LISTS, SOURCES, TEST_FILES
from assay.ecosystems.cpp.vendored import frameworks, is_framework, is_vendored
from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.paths import literal
from assay.ecosystems.report import read_events
from assay.history import Snapshot
from assay.records.task import Protected

TEST_FOLDER = re.compile(
    r"(?:^|/)(?:Test(?:s|ing)?|(?i:unit[-_]?tests?|testsuite|test[-_]\w+|\w+[-_]tests?))$"
)


def _as_cmake_has_it(usual: Protected, tip: Snapshot) -> Protected:
    folders = [posixpath.dirname(path) for path in tip.files if posixpath.basename(path) == LISTS]
    if not folders:
        return Protected(paths=usual.paths if any(path.endswith(SOURCES) for path in tip.files) else ())
    tests = [f"{literal(f)}/" for f in folders if TEST_FOLDER.search(f) and not is_vendored(tip, f)]
    files = map(literal, (*frameworks(tip), *selection.registered_sources(tip)))
    return usual.model_copy(update={"paths": (*usual.paths, *tests, *files)})


ECOSYSTEM = Ecosystem(
    name="cpp",
    suffixes={"C": (".c",), "C++": tuple(suffix for suffix in (*SOURCES, *HEADERS) if suffix != ".c")},
    grammars=grammar.GRAMMARS,
    is_framework=is_framework,
    by_products=ByProducts(
        caches=("CMakeFiles",),
        markers=("CMakeCache.txt",),
        build_files=(LISTS,),  # any folder of a project may have one
        generated=("*.[oad]", "*.so", "*.so.*", "*.gcda", "*.gcno", "*.cmake", "CMakeCache.txt"),
    ),
    test_globs=TEST_FILES,
    mixed_globs=(LISTS, "*.cmake"),
    splice=registration.splice,
    fit_test_half=_as_cmake_has_it,
    selection=selection.RULES,
    readers={steps.REPORT_FORMAT: read_events},
    anticheat=anticheat.RULES,
    linters=linters.linters,
    linter_settings=linters.SETTINGS,
    toolchain_package="gxx",
    environments=environment.options,
    build=steps.build,
    install=lambda plan, snapshot: steps.compile_tests(plan),
    activate=steps.activate,
    build_failure=failures.build_failure,
    find_need=failures.need,
)
