"""How a plain Makefile builds and starts a test, from a dry run of its test target."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .cases import SOURCE
from .planned import PlannedRun, build_errors, run_id
from .targets import capture

GOALS = ("test", "check", "tests")
DATABASE = re.compile(r"^# GNU Make .*?^# Finished Make data base[^\n]*", re.M | re.S)
RULE = re.compile(r"^([^#\s][^:=\n]*)::? ([^=\n]*)$", re.M)
MOVE = re.compile(r"make(?:\[\d+\])?: (Entering|Leaving) directory '(.*)'")
INTERMEDIATE = (".o", ".obj", ".lo", ".a", ".so")
# A command that starts one file, perhaps with variables or an interpreter.
CALL = re.compile(
    r"\s*(?:\w+=\S*\s+)*(?:(?:(?:ba)?sh|perl|tclsh\S*|lua\S*|ruby|bats)\s+)?([^\s;&|]+)[^;&|\\]*"
)


def whole_target(files: list[str]) -> list[PlannedRun]:
    if not (goal := _goal(files)):
        return []
    folder, name = goal
    return [PlannedRun(f"make {name}", ["make", "-k", "-s", name], folder)]


def _goal(files: list[str]) -> tuple[str, str] | None:
    """The test target of the outermost folder above the first file that has one."""
    above = (str(folder) for folder in reversed(Path(files[0]).parents) if folder.is_relative_to(Path.cwd()))
    for folder in above:
        for name in GOALS:
            _, said = capture("make", "-n", "-k", name, cwd=folder)
            if not re.search(rf"(No rule to make target|Nothing to be done for) '{name}'\.", said):
                return folder, name
    return None


class DryRun:
    def __init__(self, files: list[str]) -> None:
        goal = _goal(files)
        output = capture("make", "-npkw", goal[1], cwd=goal[0])[1] if goal else ""
        self._dependents: dict[str, set[tuple[str, str]]] = defaultdict(set)  # each with its make's folder
        for database in DATABASE.findall(output):
            folder = "".join(re.findall(r"^CURDIR :?= (.*)", database, re.M)[:1])
            for target, prerequisites in RULE.findall(database.partition("\n# Files\n")[2]):
                for name in prerequisites.split():
                    self._dependents[_at(folder, name)].add((folder, target))
        self._commands = list(_commands(DATABASE.sub("", output)))

    def programs(self, file: str, jobs: str) -> list[PlannedRun]:
        """Builds those that a source file goes into."""
        runs = []
        for folder, target in sorted(self._linked_from(file, set())) if SOURCE.search(file) else ():
            path, name = _at(folder, target), run_id(file, os.path.basename(target))
            recipe = capture("make", "-n", "-W", os.path.relpath(file, folder), target, cwd=folder)[1]
            lines = re.split(r"\n|&&|;", recipe)
            if not re.search(rf"-o *(\./)?{re.escape(target)}(\s|$)", recipe) or any(
                _started(folder, line) == path for line in lines
            ):
                runs.append(PlannedRun(name, ["make", "-s", target], folder))  # one rule compiles and runs it
                continue
            status, log = capture("make", f"-j{jobs}", target, cwd=folder)
            error = build_errors(log) if status else ""
            for where, command in self._starting(path) or [(folder, [path])]:
                # What it has printed would be lost with its buffer in a crash.
                runs.append(PlannedRun(name, ["stdbuf", "-oL", *command], where, path, error=error))
        return runs

    def calls(self, file: str) -> list[PlannedRun]:
        return [PlannedRun(os.path.relpath(file), command, where) for where, command in self._starting(file)]

    def _starting(self, path: str) -> list[tuple[str, list[str]]]:
        return [
            (where, ["sh", "-c", line]) for where, line in self._commands if _started(where, line) == path
        ]

    def _linked_from(self, path: str, seen: set[str]) -> set[tuple[str, str]]:
        found = set()
        for folder, target in self._dependents[path]:
            if (made := _at(folder, target)) in seen or (target.startswith(".") and "/" not in target):
                continue
            seen.add(made)
            if target.endswith(INTERMEDIATE):
                found |= self._linked_from(made, seen)
            elif not target.endswith(".d"):
                found.add((folder, target))
        return found


def _commands(output: str) -> Iterator[tuple[str, str]]:
    folders = [os.getcwd()]
    for line in output.replace("\\\n", " ").splitlines():
        if move := MOVE.fullmatch(line):
            folders = [*folders, move[2]] if move[1] == "Entering" else folders[:-1] or folders
        elif moved := re.fullmatch(r"\s*cd (\S+) *(?:&&|;)(.*)", line):
            yield _at(folders[-1], moved[1]), moved[2]
        else:
            yield folders[-1], line


def _started(folder: str, line: str) -> str | None:
    return _at(folder, call[1]) if (call := CALL.fullmatch(line)) else None


def _at(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name))
