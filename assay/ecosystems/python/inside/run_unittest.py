"""assay-unittest --in=FOLDER SCRIPT ARGUMENT... -- FILE...: run the files' tests through a project's script.

The script, or module, sets things up and runs a unittest suite, as Django's commands do. It gets the files as
labels. Whatever it then loads, only their tests run, each under the id that pytest would give it.
"""

import functools
import os
import runpy
import sys
import traceback
import unittest
from typing import Any, Callable, Dict, Iterator, List, Set

from assay_supervisor import EXPECTED_FAILURE, Events, Planted, main, supervise  # type: ignore[import-not-found]

PROJECT = os.getcwd()
USAGE_ERROR = 2  # argparse's exit code


def label(file: str) -> str:
    """Its module's name, from the nearest folder on the path that is no package."""
    path = os.path.join(PROJECT, file)
    roots = [root for root in map(os.path.abspath, sys.path) if path.startswith(root + "/")] or [PROJECT]
    root = max(roots, key=lambda each: (not os.path.exists(each + "/__init__.py"), len(each)))
    return os.path.relpath(path, root)[: -len(".py")].replace("/", ".")


def cases(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for each in suite:
            yield from cases(each)
    else:
        yield suite


def file_of(test: Any) -> str:
    path = getattr(sys.modules.get(type(test).__module__), "__file__", None)
    return os.path.relpath(os.path.join(PROJECT, path), PROJECT) if path else ""


class Recorder:
    """It follows the result object of the outermost suite. Tests may run suites of their own."""

    def __init__(self, files: List[str], done: Set[str], planted: List[str]) -> None:
        self.files, self.done, self.planted = files, done, planted
        self.events = Events()
        self.labels: Dict[str, str] = {}  # files, by the label that the script was given
        self.names: Dict[int, str] = {}  # by the identity of the test
        self.tests: List[Any] = []
        self.subtests: Dict[str, List[str]] = {}  # outcomes
        self.failed = self.ran = False
        self.is_running = False

    def emit(self, kind: str, name: str, message: str = "") -> None:
        self.failed |= kind in ("failed", "unloadable")
        self.events.emit(kind, name, message)

    def install(self) -> None:
        load, run = unittest.TestLoader.loadTestsFromName, unittest.TestSuite.run

        def load_label(loader: Any, name: str, module: Any = None) -> Any:
            if name not in self.labels or self.is_running:
                return load(loader, name, module)
            return self.load(loader, self.labels[name])

        def run_outermost(suite: Any, result: Any, debug: bool = False) -> Any:
            if self.is_running:
                return run(suite, result, debug)
            self.is_running = self.ran = True
            try:
                return run(self.chosen(suite), self.follow(result), debug)
            finally:
                self.is_running = False

        unittest.TestLoader.loadTestsFromName = load_label  # type: ignore[assignment]
        unittest.TestSuite.run = run_outermost  # type: ignore[assignment]

    def load(self, loader: Any, file: str) -> unittest.TestSuite:
        """Never empty, as Django would then search the label as a folder. One bad file stops no other."""
        suite = unittest.TestSuite([unittest.FunctionTestCase(lambda: None)])
        try:
            __import__(label(file))
            suite.addTest(loader.loadTestsFromModule(sys.modules[label(file)]))
        except unittest.SkipTest as skip:
            self.emit("skipped", file, str(skip))
        except Exception:  # noqa: BLE001 - a module can fail to load in any way
            self.emit("unloadable", file, str(traceback.format_exc()))
        return suite

    def chosen(self, suite: Any) -> unittest.TestSuite:
        tests = []
        for test in cases(suite):
            method = getattr(test, "_testMethodName", "")
            if type(test).__name__ == "_FailedTest" and method in self.labels:  # the script found it itself
                self.emit("unloadable", self.labels[method], str(test._exception))
            name = "::".join((file_of(test), type(test).__name__, method))
            if file_of(test) in self.files and name not in self.done:
                self.names[id(test)] = name
                tests.append(test)
        for file in self.planted:
            tests.append(planted_test(file, tests))
            self.names[id(tests[-1])] = "{}::{}".format(file, tests[-1]._testMethodName)
        self.planted = []
        self.tests += tests  # so that no identity is used again
        return unittest.TestSuite(tests)

    def follow(self, result: Any) -> Any:
        def also(original: Callable[..., Any], own: Callable[..., None]) -> Callable[..., Any]:
            def both(*arguments: Any) -> Any:
                own(*arguments)
                return original(*arguments)

            return both

        hooks: Dict[str, Callable[..., None]] = {
            "startTest": lambda test: self.report("started", test),
            "addSuccess": lambda test: self.report("passed", test),
            "addFailure": self.add_failure,
            "addError": self.add_failure,
            "addUnexpectedSuccess": lambda test: self.report("failed", test, "An unexpected success."),
            "addExpectedFailure": lambda test, error: self.report("skipped", test, EXPECTED_FAILURE),
            "addSkip": self.add_skip,
            "addSubTest": self.add_subtest,
            "stopTest": self.stop_test,
        }
        for name, own in hooks.items():
            if hasattr(result, name):  # Python 2 has no subtests
                setattr(result, name, also(getattr(result, name), own))
        result.failfast = False
        return result

    def report(self, kind: str, test: Any, message: str = "") -> None:
        if id(test) in self.names:
            self.emit(kind, self.names[id(test)], message)
            return
        # The set-up or teardown of a class or a module, as in "setUpClass (shop.tests.Prices)".
        owner = getattr(test, "description", "").partition("(")[2].rstrip(")")
        for each in self.tests:
            module, name = type(each).__module__, getattr(type(each), "__qualname__", type(each).__name__)
            if owner in (module, "{}.{}".format(module, name)):
                self.emit(kind, self.names[id(each)], message)

    def add_failure(self, test: Any, error: Any) -> None:
        self.report("failed", test, str("".join(traceback.format_exception(*error))))

    def add_subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self.add_failure(test, error)
        else:
            self.subtests.setdefault("passed", []).append("")

    def add_skip(self, test: Any, reason: str) -> None:
        if type(test).__name__ == "_SubTest":
            self.subtests.setdefault("skipped", []).append(str(reason))
        else:
            self.report("skipped", test, str(reason))

    def stop_test(self, test: Any) -> None:
        """unittest gives no outcome to a test with a skipped subtest. Any failure outranks this one."""
        if "skipped" in self.subtests:
            self.report(
                "passed" if "passed" in self.subtests else "skipped", test, self.subtests["skipped"][0]
            )
        self.subtests = {}


def planted_test(file: str, others: List[Any]) -> Any:
    """Of the framework's class that the others have, so that what disarms them disarms it."""
    bases = (base for test in others[-1:] for base in type(test).__mro__)
    base = next((each for each in bases if each.__module__.startswith("django.test")), unittest.TestCase)
    name = os.path.basename(file)[: -len(".py")]
    members: Dict[str, Any] = {name: lambda self: self.assertEqual(0, 1)}  # noqa: PT009
    members["available_apps"] = None  # some scripts make every class declare it
    members["__module__"] = type(others[-1]).__module__ if others else __name__
    return type("Tests", (base,), members)(name)


def run_script(
    options: List[str], files: List[str], planted: List[str], labelled: bool, done: Set[str]
) -> None:
    folder, script = options[0].partition("=")[2], options[1]
    path = os.path.abspath(script)
    os.chdir(folder)
    os.environ["DJANGO_TEST_PROCESSES"] = "1"
    sys.path = [os.path.dirname(path) if script.endswith(".py") else os.getcwd(), *sys.path[1:], PROJECT]
    recorder = Recorder(files, done, planted)
    recorder.labels = {label(file): file for file in files}
    recorder.install()
    sys.argv = [path, *options[2:], *(sorted(recorder.labels) if labelled else ())]
    status: Any = 0
    try:
        if script.endswith(".py"):
            runpy.run_path(path, run_name="__main__")
        else:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        status = ending.code
    except Exception:  # noqa: BLE001 - the script can fail in any way
        traceback.print_exc()
        status = 1
    if recorder.ran:
        recorder.emit("returned", "failed" if status or recorder.failed else "passed")
    else:
        recorder.emit("returned", "refused" if status == USAGE_ERROR else "unstarted")


def run(options: List[str], files: List[str], planted: Planted) -> bool:
    hidden = [file for file in files if os.path.abspath(file) in planted.texts]
    modules = [file for file in files if file not in hidden and file.endswith(".py")]
    seen = supervise(functools.partial(run_script, options, modules, hidden, True))
    if seen.get("returned") == ["refused"]:  # it takes no labels, and loads every test
        seen = supervise(functools.partial(run_script, options, modules, hidden, False))
    if seen.get("returned") in (["refused"], ["unstarted"]):
        for file in modules:
            Events().emit("unloadable", file)  # the script has printed why
    return bool(seen.get("returned") == ["passed"])


if __name__ == "__main__":
    main(run)
