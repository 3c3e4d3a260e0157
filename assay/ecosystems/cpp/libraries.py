"""The conda-forge packages of the libraries that CMake projects commonly ask for."""

import re
from typing import NamedTuple


class Library(NamedTuple):
    package: str  # as `find_package` spells it
    conda: str
    header: str = ""  # how the paths of its headers start
    aliases: tuple[str, ...] = ()  # what projects call it when they fetch it
    releases: tuple[tuple[str, str], ...] = ()  # a series, and the month from which it is used

    def on(self, day: str) -> str:
        """A version constraint for a day: below the first series that was still to come."""
        return next((f"<{series}" for series, month in self.releases[1:] if day < month), "")


GOOGLETEST = Library(
    "GTest",
    "gtest",
    "gtest/|gmock/",
    ("googletest", "gmock", "googlemock", "google_test", "googletest-distribution"),
    (("1.10", ""), ("1.11", "2021-07"), ("1.12", "2022-07"), ("1.14", "2023-09"), ("1.15", "2024-08"),
     ("1.17", "2025-05"), ("1.18", "2026-12")),
)  # fmt: skip
CATCH = Library(
    "Catch2",
    "catch2",
    "catch2/",
    ("catch",),
    (("3.4", ""), ("3.5", "2024-01"), ("3.6", "2024-06"), ("3.8", "2025-02"), ("3.9", "2025-08")),
)
DOCTEST = Library("doctest", "doctest", "doctest/")
FRAMEWORKS = (GOOGLETEST, CATCH, DOCTEST)
KNOWN = (
    *FRAMEWORKS,
    Library(
        "Boost",
        "libboost-devel",
        "boost/",
        releases=(("1.82", ""), ("1.83", "2024-01"), ("1.85", "2025-01"), ("1.87", "2026-01")),
    ),
    Library(
        "fmt",
        "fmt",
        "fmt/",
        ("fmtlib",),
        (("7", ""), ("8", "2021-07"), ("9", "2022-08"), ("10", "2023-06"), ("11", "2024-08"),
         ("12", "2025-10")),
    ),
    Library("nlohmann_json", "nlohmann_json", "nlohmann/", ("json", "nlohmann")),
    Library("benchmark", "benchmark", "benchmark/benchmark", ("googlebenchmark", "google_benchmark")),
    Library("absl", "libabseil", "absl/", ("abseil", "abseil-cpp")),
    Library("spdlog", "spdlog", "spdlog/"),
    Library("Eigen3", "eigen", "Eigen/", ("eigen",)),
    Library("ZLIB", "zlib", r"zlib\.h"),
    Library("BZip2", "bzip2", r"bzlib\.h"),
    Library("LibLZMA", "xz", r"lzma\.h"),
    Library("OpenSSL", "openssl", "openssl/"),
    Library("CURL", "libcurl", "curl/", ("libcurl",)),
    Library("EXPAT", "expat", r"expat\.h"),
    Library("LibXml2", "libxml2", "libxml/"),
    Library("SQLite3", "libsqlite", r"sqlite3\.h"),
    Library("PNG", "libpng", r"png\.h"),
    Library("JPEG", "libjpeg-turbo", r"jpeglib\.h"),
    Library("TIFF", "libtiff", r"tiffio\.h"),
    Library("ICU", "icu", "unicode/"),
    Library("Protobuf", "libprotobuf", "google/protobuf/"),
    Library("TBB", "tbb-devel", "tbb/"),
    Library("RapidJSON", "rapidjson", "rapidjson/"),
    Library("yaml-cpp", "yaml-cpp", "yaml-cpp/"),
    Library("CLI11", "cli11", "CLI/"),
    Library("cmocka", "cmocka", r"cmocka\.h"),
    Library("BISON", "bison"),
    Library("FLEX", "flex"),
)  # fmt: skip
# Other well-known libraries, whose conda-forge package has their own name. They are added only when missed.
NAMESAKES = frozenset(
    """armadillo asio cereal cppunit cppzmq cxxopts fftw flatbuffers freetype gflags glew glm glog gmp gsl
    hdf5 jsoncpp leveldb libarchive libevent libsodium libuv magic_enum mpfr nlopt pcre2 poco pugixml
    pybind11 range-v3 re2 rocksdb simdjson snappy tinyxml2 tomlplusplus xtensor zeromq zstd
    """.split()  # noqa: SIM905
)


def namesake(name: str) -> Library | None:
    return Library(name, name.lower()) if name.lower() in NAMESAKES else None


def by_name(name: str) -> Library | None:
    return next((each for each in KNOWN if name.lower() in (each.package.lower(), *each.aliases)), None)


def by_header(path: str) -> Library | None:
    return next((each for each in KNOWN if each.header and re.match(each.header, path)), None)
