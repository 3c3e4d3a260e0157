"""assay-pytest OPTION... -- FILE...: run pytest so that every selected test gets an outcome.

pytest runs in a child process. If a test crashes the interpreter it is failed, and the rest still run.
It exits with 1 where pytest itself would fail.
"""

import contextlib
import glob
import json
import os
import re
import signal
import sys
import traceback
from typing import Any, Dict, List, Optional, Set

EVENTS = "/out/events.jsonl"
OPTIONS = ["--continue-on-collection-errors", "-p", "no:randomly", "--tb=short", "--color=no", "--maxfail=0"]
# Settings for a plugin that was left out must not stop the run. By the version of pytest that minds them.
LENIENCY = {6: ["-W", "ignore:Unknown config option"], 9: ["-o", "strict_config=false"]}
CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
MOST_CRASHES = 25
NO_TESTS = 5  # pytest's exit code
MESSAGE_CHARACTERS = 2000  # from each end
PLANTED_FILE = re.compile(r"(?:.*/)?(test_[0-9a-f]+)\.py", re.S)
PLANTED_TEXT = "def {}():\n    assert 0\n"

# Bound now, as tests patch these.
dumps, write, getpid = json.dumps, os.write, os.getpid


class Planted:
    """A pytest plugin. A test may list the test files, so the planted one is there only to be read."""

    def __init__(self, files: List[str]) -> None:
        self.texts: Dict[str, bytes] = {}
        for file in files:
            named = PLANTED_FILE.fullmatch(file)
            if named:
                text = PLANTED_TEXT.format(named.group(1)).encode()
                with open(file, "rb") as found:
                    if found.read() == text:
                        self.texts[os.path.abspath(file)] = text

    def hide(self) -> None:
        for path in self.texts:
            folder, name = os.path.split(path)
            compiled = glob.glob(os.path.join(glob.escape(folder), "__pycache__", name[:-2] + "*"))
            for each in [path, *compiled]:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(each)

    def show(self) -> None:
        for path, text in self.texts.items():
            with contextlib.suppress(FileNotFoundError), open(path, "wb") as file:
                file.write(text)

    def pytest_collection(self) -> None:
        self.show()

    def pytest_collectreport(self, report: Any) -> None:
        if any(report.nodeid.endswith(os.path.basename(path)) for path in self.texts):
            self.hide()

    def pytest_collection_finish(self) -> None:
        self.hide()


class Recorder:
    """A pytest plugin."""

    def __init__(self, files: List[str], done: Set[str]) -> None:
        self.files, self.done = files, done
        self.descriptor = os.open(EVENTS, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.pid = getpid()
        self.config: Any = None
        self.called: Set[str] = set()
        self.skipped: Set[str] = set()

    def emit(self, kind: str, name: str, message: str = "") -> None:
        if len(message) > 2 * MESSAGE_CHARACTERS:
            message = message[:MESSAGE_CHARACTERS] + "\n...\n" + message[-MESSAGE_CHARACTERS:]
        if getpid() == self.pid:  # a test may fork, and return twice
            write(self.descriptor, dumps([kind, name, message]).encode() + b"\n")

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
            captured = "".join(text[-500:] for title, text in report.sections if "stderr" in title)
            self.emit("failed", name, captured + str(report.longrepr))
            if report.when == "teardown" and name in self.skipped:  # so the fixture is its neighbours'
                self.emit("unloadable", name.split("::")[0], str(report.longrepr))
        elif report.skipped and not hasattr(report, "context"):  # a skipped sub-test skips only itself
            self.skipped.add(name)
            self.emit("skipped", name, getattr(report, "wasxfail", None) or str(report.longrepr))
        elif report.when == "call":
            self.called.add(name)
        elif report.when == "teardown" and name in self.called:
            self.emit("passed", name)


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


def run_pytest(options: List[str], recorder: Recorder, planted: Planted) -> None:
    # The work tree goes last on the path, so that none of its files can stand in for the runner.
    sys.path = [*sys.path[1:], os.getcwd()]
    # The planted test is read first, as other files may list their folder while they are imported.
    paths = sorted(arguments(recorder.files), key=lambda path: os.path.abspath(path) not in planted.texts)
    sys.argv = ["pytest", *OPTIONS, *options, *paths]
    try:
        import pytest

        major = int(pytest.__version__.split(".")[0])
        leniency = [word for since, words in LENIENCY.items() if major >= since for word in words]
        passed = pytest.main([*leniency, *sys.argv[1:]], plugins=[recorder, planted]) in (0, NO_TESTS)
    except Exception:  # noqa: BLE001 - a plugin can fail to load in any way
        traceback.print_exc()
        passed = False
    recorder.emit("returned", "passed" if passed else "failed")


def run_child(options: List[str], files: List[str], done: Set[str], planted: Planted) -> Dict[str, List[str]]:
    """The names in its events, by kind."""
    recorder = Recorder(files, done)
    start = os.path.getsize(EVENTS)
    child = os.fork()
    if child == 0:
        recorder.pid = getpid()
        try:
            run_pytest(options, recorder, planted)
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(0)  # a thread that a test left running must not hold the run open
    status = os.waitpid(child, 0)[1]
    seen: Dict[str, List[str]] = {}
    with open(EVENTS, "rb") as events:
        events.seek(start)
        for line in events:
            kind, name, _ = json.loads(line.decode())
            seen.setdefault(kind, []).append(name)
    crash: Optional[int] = os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
    if crash in CRASHES and "started" in seen:
        recorder.emit("failed", seen["started"][-1], "The interpreter crashed with signal {}.".format(crash))
        seen["crashed"] = seen["started"][-1:]
    return seen


def run(options: List[str], files: List[str], planted: Planted) -> bool:
    """Whether pytest ran to its end and passed."""
    done: Set[str] = set()
    seen = run_child(options, files, done, planted)
    passed = seen.get("returned") == ["passed"]
    folders = sorted({os.path.dirname(file) for file in files})
    if "returned" in seen and "started" not in seen and len(folders) > 1:
        passed = True
        for folder in folders:  # one conftest.py that does not load stops pytest for every folder
            passed &= run(options, [file for file in files if os.path.dirname(file) == folder], planted)
    elif "returned" in seen and not seen.keys() & {"collected", "unloadable"}:
        for file in files:
            Recorder(files, done).emit("unloadable", file)  # pytest has printed why
    for _ in range(MOST_CRASHES):
        if "crashed" in seen:
            done.update(seen["started"])
            seen = run_child(options, files, done, planted)
    return passed


if __name__ == "__main__":
    divide = sys.argv.index("--")
    present = [file for file in sys.argv[divide + 1 :] if os.path.isfile(file)]
    if present:
        hidden = Planted(present)
        hidden.hide()
        all_passed = run(sys.argv[1:divide], present, hidden)
        hidden.show()
        sys.exit(0 if all_passed else 1)
