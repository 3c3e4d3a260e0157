"""What names say: which files are code, tests or someone else's, and which options are about tests."""

import re

SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++")
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".tpp", ".inl")
LISTS = "CMakeLists.txt"
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
MAKE_SOURCES = (*MAKEFILES, "Makefile.am", "Makefile.in")
MESON = "meson.build"
TEST_STEMS = ("*[-_.]test", "*[-_.]tests", "*_unittest", "test[-_]*", "test", "tests", "*Test", "*Tests")
TEST_FILES = tuple(f"{stem}.{suffix}" for stem in TEST_STEMS for suffix in ("c", "cc", "c[px][px]"))
FRAMEWORK = re.compile(
    r"(?:^|/)(?:(?:google(?:test|mock)|gtest|gmock|catch2|doctest|cmocka)(?:[-_]?v?[\d.]+)?(?=/|$)"
    r"|(?:catch(?:_amalgamated)?\.[ch]pp|doctest\.h)$)",
    re.I,
)
_THIRD_PARTY = re.compile(r"(^|/)((third|3rd)[-_]?party|vendor(ed)?|extern(als?)?|_?deps|unity)/", re.I)
_TEST_WORD = re.compile(r"(unit|self|g|u)?test(s|ing|suite)?")


def is_third_party(path: str) -> bool:
    return bool(_THIRD_PARTY.search(path))


def is_cmake(path: str) -> bool:
    return path.endswith((LISTS, ".cmake"))


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def is_test_word(word: str) -> bool:
    return bool(_TEST_WORD.fullmatch(word))


def names_tests(name: str) -> bool:
    return any(map(is_test_word, words(name)))
