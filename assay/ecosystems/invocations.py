"""How a project's hooks, scripts and CI jobs call a program. They are read, never run."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from assay.ecosystems.paths import matcher, with_braces_expanded
from assay.history import Snapshot
from assay.recipes import files, make, purposes, shell
from assay.recipes.drafts import UNKNOWN, is_known
from assay.recipes.reading import CI_FILE

HOOKS_FILE = ".pre-commit-config.yaml"
_SCRIPT_FILE = re.compile(
    r"((scripts?|ci|hack|tools)/)?[\w-]*(lint|check|format|style)[\w-]*\.sh|scripts?/(lint|check)"
)
_CI_KEYS = ("run", "script", "command", "bash")
# Commands inside others, as in `test -z "$(gofmt -l .)"`.
_NESTED = re.compile(r"\$\((?:shell )?((?:[^()]|\(\w+\))*)\)|`([^`]*)`|\bxargs(?: -\S+)* (.*)")
_PACKAGE_MANAGERS = ("yarn", "pnpm", "bunx")  # they run an installed program by its name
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


class _Hook(NamedTuple):
    id: str
    entry: str  # a local one's command
    invocation: Invocation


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
            is_check = re.fullmatch(f"{self.valued}|{flags}", words[0].partition("=")[0])
            if words[0].startswith("-") and is_check and is_known(" ".join(words)):
                kept += words
        return shlex.join(kept)

    def paths(self, invocation: Invocation) -> list[str]:
        """Those that it names, if the tree has them."""
        words = (group[0] for group in self._grouped(invocation) if not group[0].startswith("-"))
        plain = filter(_PATH.fullmatch, map(posixpath.normpath, words))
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
        found = [
            each.invocation
            for each in self._hooks
            if hooks and not each.entry and re.fullmatch(hooks, each.id)
        ]
        for words, origin in self._commands:
            if (call := _call(command, words, origin)) and "--exit-zero" not in call.arguments:
                found.append(call)
        for step in self._ci_steps:
            if actions and re.match(f"({actions})@", str(step.get("uses"))):
                arguments = re.sub(r"\$\{\{.*?\}\}", UNKNOWN, files.string(step, "with", "args")).split()
                found.append(Invocation(tuple(arguments), _release(files.string(step, "with", "version"))))
        return Invocations(self.folder, found, valued)

    @cached_property
    def _hooks(self) -> list[_Hook]:
        text, settings = files.text(self.folder, HOOKS_FILE), files.yaml(self.folder, HOOKS_FILE)
        hooks = []
        for repository in files.items(settings, "repos"):
            revision = files.string(repository, "rev")
            frozen = revision and re.search(rf"{re.escape(revision)}\W*# *frozen: *(\S+)", text)
            for hook in files.items(repository, "hooks"):
                invocation = Invocation(
                    arguments=tuple(files.strings(hook, "args")),
                    version=_release(frozen[1] if frozen else revision),
                    is_hook=True,
                    dependencies=tuple(files.strings(hook, "additional_dependencies")),
                    files=tuple(filter(None, (files.string(each, "files") for each in (settings, hook)))),
                    excluded=tuple(
                        filter(None, (files.string(each, "exclude") for each in (settings, hook)))
                    ),
                )
                entry = files.string(hook, "entry") if files.string(repository, "repo") == "local" else ""
                hooks.append(_Hook(files.string(hook, "id"), entry, invocation))
        return hooks

    @cached_property
    def _ci_steps(self) -> list[dict[str, Any]]:
        paths = (path for path in self.folder.files if CI_FILE.fullmatch(path) and not path.endswith(".py"))
        return [step for path in paths for step in mappings(files.yaml(self.folder, path))]

    @cached_property
    def _commands(self) -> list[tuple[list[str], Invocation]]:
        scripts = [*self.scripts, *self._made()]
        scripts += [
            files.text(self.folder, path) for path in self.folder.files if _SCRIPT_FILE.fullmatch(path)
        ]
        for step in self._ci_steps:
            scripts += [each for key in _CI_KEYS for each in files.items(step, key) if isinstance(each, str)]
            action = re.search(r"/([\w-]+)@", files.string(step, "uses"))
            if action and (command := files.string(step, "with", "command")):
                scripts.append(f"{action[1]} {command} {files.string(step, 'with', 'args')}")
        local = [(hook.entry, hook.invocation) for hook in self._hooks if hook.entry]
        sources = [*local, *((script, Invocation()) for script in dict.fromkeys(scripts))]
        return [(words, origin) for script, origin in sources for words in _simple_commands(script)]

    def _made(self) -> Iterator[str]:
        makefile = make.read(self.folder)
        if makefile.rules:
            yield from (script.text for script in makefile.scripts(list(makefile.rules), {}))
        # Expanding them has dropped each `$(shell)`.
        lines = (line for rule in makefile.rules.values() for line in rule.lines)
        yield from (line.lstrip("@-") for line in lines if "$(shell " in line)


def mappings(document: object) -> Iterator[dict[str, Any]]:
    """At any depth, in the order of the text."""
    if isinstance(document, dict):
        yield document
        document = list(document.values())
    for value in document if isinstance(document, list) else ():
        yield from mappings(value)


def searches(pattern: str, path: str) -> bool:
    """With a project's own regular expression, which may be broken."""
    try:
        return re.search(pattern, path) is not None
    except re.error:
        return False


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
    script = re.sub(r"\$\{\{.*?\}\}", UNKNOWN, re.sub(r"(?m)^\s*#.*", "", script))
    for text in (script, *map("".join, _NESTED.findall(script))):
        for statement in shell.statements(text):
            words = [word for source in statement.words for word in shell.expand(source, {})]
            if words := words[purposes.unwrap(words)[1] :]:
                words = purposes.program_of(words)
                yield words[1:] if words[0] in _PACKAGE_MANAGERS and words[1:] else words


def _under(pattern: str) -> Callable[[str], bool]:
    return matcher(tuple(f"/{each}" for each in with_braces_expanded(pattern)))


def _release(tag: str) -> str:
    found = re.fullmatch(_RELEASE, tag)
    return found[1] if found and "." in found[1] else ""
