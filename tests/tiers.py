"""A pytest plugin that sorts the tests into tiers, and keeps the quick tier to git, bubblewrap and Python."""

import os
import tempfile
from pathlib import Path

import pytest

SLOW_SECONDS = 3600
# These import packages that `make test` does not install: Dask, Playwright and statsmodels.
NEED_DEV_PACKAGES = ("tests/cluster", "test_pages_in_chromium.py", "test_against_libraries.py")
OTHER_LANGUAGES = {"cpp", "go", "java", "javascript", "rust", "typescript"}
OTHER_TOOLCHAINS = ("cargo", "cmake", "gcc", "go", "java", "node")
SANDBOX_FIXTURES = {"cache", "once", "run_assay"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the quick tier, as `make test` does")


def pytest_configure(config):
    config.addinivalue_line("markers", "extended: left out of `make test`; CI and `make test-all` run it")
    config.addinivalue_line("markers", "slow: left out of `make test` and CI; `make test-all` runs it")
    if config.getoption("quick"):
        # No engine is there, so `auto` means bubblewrap and a test that insists on Docker fails.
        empty = tempfile.TemporaryDirectory()
        config.add_cleanup(empty.cleanup)
        os.environ["DOCKER_HOST"] = f"unix://{empty.name}/no-docker-in-the-quick-tier"
        os.environ["ASSAY_TEST_REQUIRE_DOCKER"] = "1"  # to fail, where it would skip


def pytest_ignore_collect(collection_path, config):
    return True if config.getoption("quick") and needs_dev_packages(collection_path) else None


def pytest_itemcollected(item):
    if item.get_closest_marker("slow"):
        item.add_marker(pytest.mark.timeout(SLOW_SECONDS))
    elif needs_dev_packages(item.path) or uses_docker_or_another_language(item):
        item.add_marker(pytest.mark.extended)


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    if item.config.getoption("quick"):
        item.stash[_INSTALLED] = other_toolchains_and_tools()
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    yield
    if _INSTALLED in item.stash and (fetched := other_toolchains_and_tools() - item.stash[_INSTALLED]):
        pytest.fail(
            f"This test, or one that ran beside it, fetched {min(fetched)}, which the quick tier "
            "must do without. Mark it `extended`.",
            pytrace=False,
        )


_INSTALLED = pytest.StashKey[set[Path]]()


def is_quick(item):
    return not (item.get_closest_marker("extended") or item.get_closest_marker("slow"))


def needs_dev_packages(path):
    return any(each.match(pattern) for each in (path, path.parent) for pattern in NEED_DEV_PACKAGES)


def uses_docker_or_another_language(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    words = {value for value in parameters if isinstance(value, str)}
    if "docker_engine" in item.fixturenames or "docker" in words:
        return True
    return bool(words & OTHER_LANGUAGES and SANDBOX_FIXTURES.intersection(item.fixturenames))


def other_toolchains_and_tools():
    cache = Path(os.environ["ASSAY_CACHE_DIR"])
    programs = [
        toolchain / "bin" / name for toolchain in cache.glob("*/toolchains/*") for name in OTHER_TOOLCHAINS
    ]
    return {*filter(Path.exists, programs), *cache.glob("*/tools/*/tool")}
