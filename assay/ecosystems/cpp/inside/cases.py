"""How GoogleTest, Catch2 and doctest cases look in source code, and how test scripts are named."""

import re

MACRO = r"(?:(?:TYPED|GTEST|CATCH|DOCTEST|TEMPLATE|PRODUCT|LIST)_)*(?:TEST(?:_[FP]|_CASE\w*)?|SCENARIO\w*)"
CASE = re.compile(rf"^[ \t]*{MACRO}\s*\(", re.M)
MAIN = re.compile(r"\bmain\s*\(|_CONFIG_(MAIN|RUNNER|IMPLEMENT)")
SOURCE = re.compile(r"\.(c|cc|cpp|cxx|c\+\+)$")
BY_CASE = "ASSAY_BY_CASE"  # set for a program whose cases each get an outcome
TEST_SCRIPTS = ("runtest*", "run[-_]test*", "test.sh", "tests.sh")  # globs; each starts a project's tests
SCRIPT_SUFFIXES = (".sh", ".bash", ".bats", ".t", ".pl", ".tcl", ".lua", ".rb", ".exp", ".at")


def stands_alone(source: str) -> bool:
    """Whether it declares cases, and needs no other file to instantiate or define them."""
    return bool(CASE.search(source)) and ("TEST_P(" in source) == ("INSTANTIATE_" in source)


def is_dispensable(source: str) -> bool:
    return stands_alone(source) and not MAIN.search(source)
