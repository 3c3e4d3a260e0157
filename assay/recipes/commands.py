"""From a job's scripts to its commands, through the Makefiles, task runners and scripts that they call."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from assay.history import Snapshot
from assay.recipes import files, make, nox, purposes, shell, tox
from assay.recipes.drafts import (
    MOST_NESTING,
    REFERENCE,
    SECRET,
    UNKNOWN,
    Script,
    is_known,
    known,
    settable,
    substitute,
)
from assay.recipes.recipe import Command, Purpose
from assay.records.bounded import parse_json
from assay.sandbox import WORK

CHECKOUT_VARIABLES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "TRAVIS_BUILD_DIR", "CIRCLE_WORKING_DIRECTORY")
FOR_LATER_STEPS = re.compile(r">>\s*\"?\$\{?(GITHUB_ENV|BASH_ENV)")
SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|z)?sh\b")
MOST_STATEMENTS = 10_000  # of a whole recipe
MOST_VARIABLES = 200
# Only these are worth having in part. The others are run, so they must be whole and unconditional.
INFORMATIVE = (Purpose.TEST, Purpose.SYSTEM, Purpose.INSTALL)


@dataclass
class Shell:
    """What one command leaves to the next."""

    folder: str
    variables: dict[str, str]
    for_later_steps: dict[str, str] = field(default_factory=dict)

    @property
    def scope(self) -> dict[str, str]:
        here = f"{WORK}/{self.folder}".rstrip("/")
        return {**dict.fromkeys(CHECKOUT_VARIABLES, WORK), "PWD": here, **self.variables}

    def copy(self) -> "Shell":
        return Shell(self.folder, dict(self.variables), self.for_later_steps)

    def assign(self, assignments: Iterable[str]) -> None:
        for name, _, value in (assignment.partition("=") for assignment in assignments):
            # `PYTHONPATH=src:$PYTHONPATH` adds to nothing, but `PATH` is never empty.
            scope = self.scope if name == "PATH" else {name: "", **self.scope}
            if len(self.variables) < MOST_VARIABLES:
                self.variables[name] = " ".join(shell.expand(value, scope))

    def enter(self, folder: str) -> None:
        joined = posixpath.normpath(posixpath.join(WORK, self.folder, folder))
        is_inside = f"{joined}/".startswith(f"{WORK}/") and not folder.startswith("~")
        self.folder = joined[len(WORK) + 1 :] if is_inside else UNKNOWN


class CommandReader:
    def __init__(self, root: Snapshot) -> None:
        self._root = root
        self._makefiles: dict[str, make.Makefile] = {}
        self._statements_left = MOST_STATEMENTS

    @property
    def is_exhausted(self) -> bool:
        return self._statements_left <= 0

    def makefile(self, folder: str) -> make.Makefile:
        if folder not in self._makefiles:
            self._makefiles[folder] = make.read(self._root.within(folder))
        return self._makefiles[folder]

    def read(
        self, scripts: Iterable[Script], start: Shell, one_shell: bool = False, depth: int = MOST_NESTING
    ) -> Iterator[Command]:
        for script in scripts:
            self._statements_left -= 1
            if self.is_exhausted:
                return
            state = start if one_shell else start.copy()
            state.variables |= {**start.for_later_steps, **script.variables}
            if script.folder is not None:
                state.enter(posixpath.join(WORK, script.folder))
            yield from self._read_script(script.text, state, depth)

    def _read_script(self, text: str, outermost: Shell, depth: int) -> Iterator[Command]:
        states = {(): outermost} | dict[tuple[int, ...], Shell]()
        for statement in shell.statements(text):
            self._statements_left -= 1
            if self.is_exhausted:
                return
            for level in range(len(statement.subshells)):
                inner = statement.subshells[: level + 1]
                states.setdefault(inner, states[inner[:-1]].copy())
            state = states[statement.subshells]
            if not _changes_only_the_shell(statement, state):
                yield from self._command(statement, state.copy(), depth)

    def _command(self, statement: shell.Statement, state: Shell, depth: int) -> Iterator[Command]:
        """None or one."""
        state.assign(statement.assignments)
        # Each word beside its source. A variable that holds several words is spelt out.
        scope, written, words = state.scope, list[str](), list[str]()
        for source in statement.words:
            expanded = shell.expand(source, scope)
            words += expanded
            written += [source] if len(expanded) == 1 else expanded
        start, program = purposes.unwrap(words)
        state.assign(word for word in written[:start] if re.match(r"\w+=", word))
        python = ["python"] if start < program else []
        words, text = [*python, *words[program:]], " ".join([*python, *written[program:]]) + statement.rest
        needed = " ".join([text, *(substitute(found[0], scope) for found in REFERENCE.finditer(text))])
        if not words or SECRET in needed or not is_known(words[0] + state.folder):
            return
        words = list(filter(is_known, words))
        runs = tuple(self._called(words, state, depth - 1)) if depth else ()
        purpose = self._purpose(words, statement.rest, runs, state)
        if purpose in INFORMATIVE or (is_known(needed) and not statement.conditional):
            variables = settable(state.variables)
            yield Command(text.replace(UNKNOWN, ""), tuple(words), purpose, state.folder, variables, runs)

    def _purpose(self, words: list[str], rest: str, runs: Sequence[Command], state: Shell) -> Purpose:
        inner = {command.purpose for command in runs}
        if Purpose.TEST in inner or self._package_script_tests(words, state.folder):
            return Purpose.TEST
        own = purposes.purpose_of(words, rest)
        return Purpose.OTHER if own is Purpose.TEST and inner == {Purpose.OTHER} else own

    def _package_script_tests(self, words: list[str], folder: str) -> bool:
        """Such scripts are not followed, as they need the package manager's PATH."""
        if words[0] not in ("npm", "yarn", "pnpm", "bun"):
            return False
        try:
            package = parse_json(files.text(self._root.within(folder), "package.json"))
        except ValueError:
            return False
        name = next((word for word in words[1:] if word not in ("run", "run-script")), "")
        lines = [
            each.words for each in shell.statements(files.string(package, "scripts", name)) if each.words
        ]
        bare = (line[purposes.unwrap(line)[0] :] for line in lines)
        return any(purposes.purpose_of(line) is Purpose.TEST for line in bare if line)

    def _called(self, words: list[str], state: Shell, depth: int) -> Iterator[Command]:
        program, *arguments = purposes.program_of(words)
        here, state = self._root.within(state.folder), state.copy()
        scripts: Iterable[Script] = ()
        if program in ("make", "gmake") and "-f" not in arguments:
            folders = _values(arguments, "-C", "--directory")
            given = files.scalars(arguments)
            targets = [
                word for word in arguments if re.fullmatch(r"[^-\d=][^=]*", word) and word not in folders
            ]
            makefile = self.makefile(here.locate("/".join(folders)))
            unset = {name: value for name, value in state.variables.items() if name not in makefile.variables}
            scripts = makefile.scripts(targets, unset | given)
        elif program == "tox":
            named = ",".join(_values(arguments, "-e")) or known(state.variables).get("TOXENV", "")
            scripts = tox.scripts(here, "3", named.partition(",")[0])
        elif program == "nox":
            sessions = nox.sessions(here)
            chosen = _values(arguments, "-s", "-e", "--session", "--sessions") or sessions
            scripts = [line for name in chosen for line in sessions.get(re.split(r"-\d|\(", name)[0], ())]
        elif words[0] != "python":
            path = words[1] if words[0] in ("sh", "bash") and len(words) > 1 else words[0]
            text = files.text(here, path) if "/" in path or path.endswith(".sh") else ""
            if path.endswith(".sh") or SHELL_SCRIPT.match(text):
                scripts = [Script(text)]
        return self.read(scripts, state, depth=depth)


def _changes_only_the_shell(statement: shell.Statement, state: Shell) -> bool:
    """If so, the change is made, unless it depends on a condition."""
    words = [word for source in statement.words[:2] for word in shell.expand(source, state.scope)]
    is_for_later = FOR_LATER_STEPS.search(statement.rest)
    if words and words[0] not in ("cd", "pushd", "popd") and not is_for_later:
        return False
    if statement.conditional:
        return True
    if not words:
        state.assign(statement.assignments)
    elif is_for_later:
        for name, value in files.scalars([words[-1].removeprefix("export ")]).items():
            state.for_later_steps[name] = substitute(value.strip("\"'"), state.scope)
    elif words[0] == "popd" or words[-1] == "-":
        state.enter(WORK)
    elif is_known(words[-1]):  # else it is nearly always a script that finds the root from its own path
        state.enter(words[-1])
    return True


def _values(arguments: Sequence[str], *options: str) -> list[str]:
    attached = (word.partition("=") for word in arguments)
    return [
        *(value for option, value in pairwise(arguments) if option in options),
        *(value for option, _, value in attached if option in options and value),
    ]
