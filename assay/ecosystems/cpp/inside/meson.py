"""Building the tests of a Meson project that the selected files are part of."""

import json
import os
import re
from pathlib import Path
from typing import Any

from .build import new_build_folder
from .planned import EXPECTED_FAILURE, PlannedRun, build_errors, run_id
from .targets import ConfigureError, capture, read

SETUP = ("--buildtype=debug", "--wrap-mode=nodownload", "-Dwerror=false", "-Db_lto=false")
OPTION = re.compile(r"option\s*\(\s*'([\w-]+)'\s*,[^)]*?type\s*:\s*'(boolean|feature)'")
WANTED = re.compile(r"((build|enable|with)[_-])?(unit[_-]?)?test(s|ing)?", re.I)
UNWANTED = re.compile(r"((build|enable|with)[_-])?(docs?|documentation|gtk_doc|man|benchmarks?)", re.I)
VALUES = {"boolean": ("false", "true"), "feature": ("disabled", "enabled")}
STATUSES = {"OK": 0, "SKIP": 77, "EXPECTEDFAIL": 77}


def build(jobs: str, files: list[str], arguments: list[str]) -> tuple[list[PlannedRun], str]:
    folder = new_build_folder()
    status, log = capture("meson", "setup", str(folder), *SETUP, *_switches(), *arguments)
    if status:
        raise ConfigureError(build_errors(log))
    targets, tests = (
        json.loads(read(folder / f"meson-info/intro-{kind}.json")) for kind in ("targets", "tests")
    )
    sources = {
        name: {
            os.path.normpath(path) for group in target["target_sources"] for path in group.get("sources", ())
        }
        for target in targets
        for name in target["filename"]
    }
    chosen = [
        (test, file) for test in tests if (file := next((f for f in files if _uses(test, f, sources)), None))
    ]
    # A file that no test names is an input of any of them.
    chosen = chosen or [(test, files[0]) for test in tests]
    failure = _make(folder, jobs, [])
    runs = []
    for test, file in chosen:
        needed = [
            name for target in targets if target["id"] in test["depends"] for name in target["filename"]
        ]
        command = ["meson", "test", "--no-rebuild", "--timeout-multiplier=0", "-C", str(folder), test["name"]]
        runs.append(
            PlannedRun(
                run_id(file, test["name"]),
                command,
                test["workdir"] or str(folder),
                program=test["cmd"][0] if test["cmd"][0] in sources and not test["cmd"][1:] else "",
                variables=test["env"],
                results=str(folder / "meson-logs/testlog.json"),
                error=_make(folder, jobs, needed) if needed else "",
            )
        )
    return runs, failure


def _switches() -> list[str]:
    declared = OPTION.findall(read("meson.options") + read("meson_options.txt"))
    return [
        f"-D{name}={VALUES[kind][bool(WANTED.fullmatch(name))]}"
        for name, kind in declared
        if WANTED.fullmatch(name) or UNWANTED.fullmatch(name)
    ]


def _uses(test: dict[str, Any], file: str, sources: dict[str, set[str]]) -> bool:
    words = (os.path.normpath(os.path.join(test["workdir"] or "build", word)) for word in test["cmd"])
    return any(os.path.abspath(word) == file or file in sources.get(word, ()) for word in words)


def _make(folder: Path, jobs: str, outputs: list[str]) -> str:
    """Its errors. With no outputs, it builds the default ones."""
    names = (os.path.relpath(output, folder) for output in outputs)
    status, log = capture("ninja", "-k0", f"-j{jobs}", *names, cwd=folder)
    return build_errors(log) if status else ""


def verdict(results: str) -> tuple[int, str] | None:
    """An exit status and the output, from Meson's log. It knows what is expected to fail."""
    logged = [json.loads(line) for line in read(results).split("\n") if line]
    if not logged:
        return None
    if all(each["result"] == "EXPECTEDFAIL" for each in logged):
        return STATUSES["EXPECTEDFAIL"], EXPECTED_FAILURE
    statuses = {STATUSES.get(each["result"], 1) for each in logged}
    output = "\n".join(each.get(stream) or "" for each in logged for stream in ("stdout", "stderr"))
    return 1 if 1 in statuses else min(statuses), output
