"""How a project's hooks, scripts and CI jobs call a program. They are read, never run."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from assay.ecosystems.paths import matcher, with_braces_expanded
from assay.ecosystems.yaml_files import mappings, read_yaml
from assay.history import Snapshot

HOOKS_FILE = ".pre-commit-config.yaml"
_SCRIPT_FILE = re.compile(
    r"(GNUm|M|m)akefile|[Jj]ustfile|((scripts?|ci|hack|tools)/)?[\w-]*(lint|check|format|style)[\w-]*\.sh"
    r"|scripts?/(lint|check)"
)
_CI_FILE = re.compile(
    r"(\.github/workflows/[^/]*|\.travis|\.circleci/config|\.gitlab-ci|azure-pipelines|Taskfile)\.ya?ml"
)
_CI_KEYS = ("run", "script", "command", "cmd", "cmds", "bash")
_VARIABLE = re.compile(r"\$\{\{.*?\}\}|\$[({]\w+[)}]")
_SUBSTITUTION = re.compile(r"\$\((?:shell )?([^()]*)\)|`([^`]*)`")
# What may stand before a program's name.
_LAUNCHER = re.compile(
    r"\w+=.*|-.*|\$\w+|\{env_?python\}|python[\d.]*|uvx?|poetry|pdm|pipenv|hatch|pixi|rye|pipx|run|exec"
    r"|npx|pnpm|yarn|bunx|cross-env|env|xargs|time|if|then|do|!"
)
_LAUNCHER_OPTION = re.compile(r"--(group|only-group|extra|with|python|from)|-[pe]")  # with a value
_PATH = re.compile(r"[\w./*?{},@+ -]+")
_RELEASE = r"v?(\d+(?:\.\d+)*)(?:-\d+)?"


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[str, ...] = ()
    version: str = ""
    # The rest is for pre-commit's hooks.
    is_hook: bool = False
    dependencies: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # regular expressions, which all must match
    excluded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Invocations:
    """Of one program. Hooks come first."""

    folder: Snapshot
    found: Sequence[Invocation]
    valued: str  # a regular expression for the options that take a value, and bear on what is found

    def __bool__(self) -> bool:
        return bool(self.found)

    @property
    def version(self) -> str:
        return next((each.version for each in self.found if each.version), "")

    def options(self, flags: str = "") -> str:
        """The first invocation's, quoted for a shell. Only those are kept that are known to be checks."""
        kept: list[str] = []
        for words in self._grouped(self.found[0]) if self.found else ():
            is_known = re.fullmatch(f"{self.valued}|{flags}", words[0].partition("=")[0])
            if words[0].startswith("-") and is_known and not re.search(r"[$]\w|\{\w+[:}]", " ".join(words)):
                kept += words
        return shlex.join(kept)

    def paths(self, invocation: Invocation) -> list[str]:
        """Those that it names, if the tree has them."""
        words = (group[0] for group in self._grouped(invocation) if not group[0].startswith("-"))
        named = (posixpath.normpath(re.sub(r"\{tox_?(inidir|root)\}", ".", word)) for word in words)
        plain = filter(_PATH.fullmatch, named)
        return [path for path in plain if path == "." or any(map(_under(path), self.folder.files))]

    def covers(self, path: str) -> bool:
        return not self.found or any(self._reaches(each, path) for each in self.found)

    def _reaches(self, invocation: Invocation, path: str) -> bool:
        if invocation.is_hook:
            is_excluded = any(searches(pattern, path) for pattern in invocation.excluded)
            return not is_excluded and all(searches(pattern, path) for pattern in invocation.files)
        named = self.paths(invocation)
        return not named or "." in named or any(_under(each)(path) for each in named)

    def _grouped(self, invocation: Invocation) -> Iterator[tuple[str, ...]]:
        words = filter(None, invocation.arguments)
        for word in words:
            yield (word, next(words, "")) if re.fullmatch(self.valued, word) else (word,)


@dataclass(frozen=True)
class Automation:
    """What one folder's files run."""

    folder: Snapshot
    scripts: Sequence[str] = ()  # more shell, from a language's own files

    def invocations(self, command: str, hooks: str = "", actions: str = "", valued: str = "") -> Invocations:
        """Each is a regular expression: for the command's first words, for hooks' ids and for CI actions."""
        found = [hook for name, hook in self._hooks if re.fullmatch(hooks, name)]
        for words, origin in self._commands:
            if (call := _call(command, words, origin)) and "--exit-zero" not in call.arguments:
                found.append(call)
        for step in self._ci_steps:
            if actions and re.match(f"({actions})@", str(step.get("uses"))):
                given = _mapping(step.get("with"))
                arguments = tuple(str(given.get("args", "")).split())
                found.append(Invocation(arguments, _release(given.get("version"))))
        return Invocations(self.folder, found, valued)

    @cached_property
    def _hooks(self) -> list[tuple[str, Invocation]]:
        """Each with its id, or a local one with its command."""
        text = self.folder.text(HOOKS_FILE)
        settings, hooks = read_yaml(text), []
        for repository in filter(lambda each: "hooks" in each, mappings(settings)):
            revision = str(repository.get("rev"))
            frozen = re.search(rf"{re.escape(revision)}\W*# *frozen: *(\S+)", text)
            for hook in filter(lambda each: "id" in each, mappings(repository["hooks"])):
                invocation = Invocation(
                    arguments=tuple(_strings(hook.get("args"))),
                    version=_release(frozen[1] if frozen else revision),
                    is_hook=True,
                    dependencies=tuple(_strings(hook.get("additional_dependencies"))),
                    files=(*_strings(settings.get("files")), *_strings(hook.get("files"))),
                    excluded=(*_strings(settings.get("exclude")), *_strings(hook.get("exclude"))),
                )
                is_local = repository.get("repo") == "local"
                hooks.append((f"$ {hook.get('entry')}" if is_local else str(hook["id"]), invocation))
        return hooks

    @cached_property
    def _ci_steps(self) -> list[dict[str, Any]]:
        paths = filter(_CI_FILE.fullmatch, self.folder.files)
        return [step for path in paths for step in mappings(read_yaml(self.folder.text(path)))]

    @cached_property
    def _commands(self) -> list[tuple[list[str], Invocation]]:
        scripts = [*self.scripts, *map(self.folder.text, filter(_SCRIPT_FILE.fullmatch, self.folder.files))]
        for step in self._ci_steps:
            scripts += [script for key in _CI_KEYS for script in _strings(step.get(key))]
            given = _mapping(step.get("with"))
            if (action := re.search(r"/([\w-]+)@", str(step.get("uses")))) and "command" in given:
                scripts.append(f"{action[1]} {given['command']} {given.get('args', '')}")
        local = [(name.removeprefix("$ "), hook) for name, hook in self._hooks if name.startswith("$ ")]
        sources = [*local, *((script, Invocation()) for script in scripts)]
        return [(words, origin) for script, origin in sources for words in _simple_commands(script)]


def _call(command: str, words: list[str], origin: Invocation) -> Invocation | None:
    named = re.fullmatch(rf"(.*?)(?:(?:@|==|-){_RELEASE})?", words[0], re.S)
    assert named  # it matches anything
    rest = [word for word in words[1:] if not word.startswith("+")]  # as in `cargo +nightly fmt`
    for length in (1, 0):
        if re.fullmatch(command, " ".join([named[1], *rest[:length]])):
            return replace(origin, arguments=(*rest[length:], *origin.arguments), version=named[2] or "")
    return None


def _simple_commands(script: str) -> Iterator[list[str]]:
    """The words of each, from the program's name on."""
    for line in _VARIABLE.sub("$VARIABLE", script.replace("\\\n", " ")).splitlines():
        line = line.strip().lstrip("@-")
        if line.startswith("#") or re.match(r"[\w. -]+:(\s|$)", line):  # a Makefile's target
            continue
        for text in (line, *map("".join, _SUBSTITUTION.findall(line))):
            yield from filter(None, map(_from_program, _split(text)))


def _split(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(lexer.punctuation_chars):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # a quotation that goes on in the next line
        return commands[:-1]
    return commands


def _from_program(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        is_value = index > 0 and _LAUNCHER_OPTION.fullmatch(words[index - 1])
        if not (is_value or _LAUNCHER.fullmatch(word) or _LAUNCHER.fullmatch(posixpath.basename(word))):
            return [posixpath.basename(word), *words[index + 1 :]]
    return []


def _under(pattern: str) -> Callable[[str], bool]:
    return matcher(tuple(f"/{each}" for each in with_braces_expanded(pattern)))


def searches(pattern: str, path: str) -> bool:
    try:
        return re.search(pattern, path) is not None
    except re.error:
        return False


def _release(tag: object) -> str:
    found = re.fullmatch(_RELEASE, str(tag))
    return found[1] if found and "." in found[1] else ""


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> Iterable[str]:
    items = value if isinstance(value, list) else [value]
    return [str(item) for item in items if isinstance(item, str | int | float)]
