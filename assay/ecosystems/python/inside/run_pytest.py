"""assay-pytest OPTION... -- FILE...: run pytest so that every selected test gets an outcome.

It exits with 1 where pytest itself would fail.
"""

import contextlib
import functools
import gc
import os
import sys
import traceback
from typing import Any, Iterator, List, Optional, Set

from assay_supervisor import EXPECTED_FAILURE, Events, Planted, main, supervise  # type: ignore[import-not-found]

OPTIONS = ["--continue-on-collection-errors", "-p", "no:randomly", "--tb=short", "--color=no", "--maxfail=0"]
# Settings for a plugin that was left out must not stop the run. By the version of pytest that minds them.
LENIENCY = {6: ["-W", "ignore:Unknown config option"], 9: ["-o", "strict_config=false"]}
NO_TESTS = 5  # pytest's exit code


class PlantedPlugin:
    def __init__(self, planted: Planted) -> None:
        self.planted = planted

    def pytest_collection(self) -> None:
        self.planted.show()

    def pytest_collectreport(self, report: Any) -> None:
        if any(report.nodeid.endswith(os.path.basename(path)) for path in self.planted.texts):
            self.planted.hide()

    def pytest_collection_finish(self) -> None:
        self.planted.hide()


class Recorder(Events):  # type: ignore[misc]
    """A pytest plugin."""

    def __init__(self, files: List[str], done: Set[str]) -> None:
        super().__init__()
        self.files, self.done = files, done
        self.config: Any = None
        self.called: Set[str] = set()
        self.skipped: Set[str] = set()

    def name(self, node: str) -> str:
        return str(self.config.cwd_relative_nodeid(node))

    def pytest_sessionstart(self, session: Any) -> None:
        self.config = session.config
        if "_hypothesis_pytestplugin" in sys.modules or "hypothesis" in sys.modules:
            with contextlib.suppress(Exception):  # it may need the project, which may not import
                steady_hypothesis()

    def pytest_collectreport(self, report: Any) -> None:
        name = self.name(report.nodeid).replace("/__init__.py", "", 1 if "::" not in report.nodeid else 0)
        if report.failed:
            own_file = report.nodeid.endswith("__init__.py") and self.name(report.nodeid) in self.files
            for covered in (
                self.files if report.nodeid in ("", ".") else [self.name(report.nodeid) if own_file else name]
            ):
                self.emit("unloadable", covered, str(report.longrepr))
        elif report.skipped:
            self.emit("skipped", name, str(report.longrepr))

    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        widened = any(argument(file) != "./" + file for file in self.files)
        names = [self.name(item.nodeid) for item in items]
        items[:] = [
            item
            for item, name in zip(items, names)  # noqa: B905
            if name not in self.done and (not widened or name.split("::")[0] in self.files)
        ]

    def pytest_collection_finish(self, session: Any) -> None:
        self.emit("collected", str(len(session.items)))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.emit("started", self.name(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = self.name(report.nodeid)
        if report.outcome not in ("passed", "failed", "skipped"):  # a plugin will try the test again
            self.called.discard(name)
        elif report.failed:
            captured = "".join(str(text)[-500:] for title, text in report.sections if "stderr" in title)
            self.emit("failed", name, captured + str(report.longrepr))
            if report.when == "teardown" and name in self.skipped:  # so the fixture is its neighbours'
                self.emit("unloadable", name.split("::")[0], str(report.longrepr))
        elif report.skipped and not hasattr(report, "context"):  # a skipped sub-test skips only itself
            self.skipped.add(name)
            self.emit("skipped", name, skip_message(report))
        elif report.when == "call":
            self.called.add(name)
        elif report.when == "teardown" and name in self.called:
            self.emit("passed", name)


def skip_message(report: Any) -> str:
    return EXPECTED_FAILURE + report.wasxfail if hasattr(report, "wasxfail") else str(report.longrepr)


def skip_only_subtests() -> None:
    """Most versions of pytest skip the whole test, and never come to its other subtests."""
    import unittest

    import pytest

    original = unittest.TestCase.subTest

    def skip_if_none_ran(skips: List[Optional[str]]) -> None:
        if all(skip is not None for skip in skips):
            raise unittest.SkipTest(str(skips[0]))

    @contextlib.contextmanager
    def subtest(self: Any, *arguments: Any, **keywords: Any) -> Iterator[None]:
        skips = vars(self).setdefault("_assay_skips", [])
        if not skips:
            self.addCleanup(skip_if_none_ran, skips)
        skips.append(None)
        position = len(skips) - 1
        with original(self, *arguments, **keywords):
            try:
                yield
            except (unittest.SkipTest, pytest.skip.Exception) as skip:
                skips[position] = str(skip)

    unittest.TestCase.subTest = subtest  # type: ignore[method-assign]


def steady_hypothesis() -> None:
    """The same examples on every run, and no failures for being slow on a busy machine."""
    from hypothesis import HealthCheck, settings

    ignored = [*settings().suppress_health_check, HealthCheck.too_slow]
    settings.register_profile(
        "assay", settings(), derandomize=True, database=None, deadline=None, suppress_health_check=ignored
    )
    settings.load_profile("assay")


def argument(file: str) -> str:
    """pytest reads brackets and double colons in a path as part of a test id, so such files go by folder."""
    while "[" in file or "::" in file:
        file = os.path.dirname(file)
    return "./" + file


def arguments(files: List[str]) -> List[str]:
    """None inside another, as some versions of pytest then collect only the inner one."""
    found = set(map(argument, files))
    folders = tuple(path.rstrip("/") + "/" for path in found if os.path.isdir(path))
    return sorted(path for path in found if path == "./" or not path.startswith(folders))


def import_pytest() -> Any:
    """Its own objects are no garbage, and it would search them all several times before it ends."""
    gc.disable()
    try:
        import pytest
    finally:
        gc.enable()
    if sys.version_info >= (3, 7):
        gc.freeze()
    return pytest


def run_pytest(options: List[str], planted: Planted, files: List[str], done: Set[str]) -> None:
    recorder = Recorder(files, done)
    if os.environ.get("ASSAY_SUBTESTS"):
        skip_only_subtests()
    # The work tree goes last on the path, so that none of its files can stand in for the runner.
    # Our own folder stays on it, as a process that multiprocessing spawns imports this script again.
    sys.path = [*sys.path[1:], sys.path[0], os.getcwd()]
    # The planted test is read first, as other files may list their folder while they are imported.
    paths = sorted(arguments(recorder.files), key=lambda path: os.path.abspath(path) not in planted.texts)
    # To quote the source of a failure, pytest parses every file of its traceback.
    plain = ["--tb=native"] if os.environ.pop("ASSAY_OUTCOMES_ONLY", None) else []
    sys.argv = ["pytest", *OPTIONS, *options, *plain, *paths]
    errors = os.dup(2)  # an old pytest that fails as it starts goes on capturing
    try:
        pytest = import_pytest()
        major = int(pytest.__version__.split(".")[0])
        leniency = [word for since, words in LENIENCY.items() if major >= since for word in words]
        plugins = [recorder, PlantedPlugin(planted)]
        passed = pytest.main([*leniency, *sys.argv[1:]], plugins=plugins) in (0, NO_TESTS)
    except Exception:  # noqa: BLE001 - a plugin can fail to load in any way
        os.write(errors, str(traceback.format_exc()).encode("utf-8", "replace"))
        passed = False
    recorder.emit("returned", "passed" if passed else "failed")


def run(options: List[str], files: List[str], planted: Planted) -> bool:
    """Whether pytest ran to its end and passed."""
    seen = supervise(functools.partial(run_pytest, options, planted, files))
    folders = sorted({os.path.dirname(file) for file in files})
    if "returned" in seen and "started" not in seen and len(folders) > 1:
        passed = True
        for folder in folders:  # one conftest.py that does not load stops pytest for every folder
            passed &= run(options, [file for file in files if os.path.dirname(file) == folder], planted)
        return passed
    if "returned" in seen and {"collected", "unloadable"}.isdisjoint(seen):
        for file in files:
            Events().emit("unloadable", file)  # pytest has printed why
    return bool(seen.get("returned") == ["passed"])


if __name__ == "__main__":
    main(run)
