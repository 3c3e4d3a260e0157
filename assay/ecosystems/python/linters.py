"""ruff, flake8, black, isort, mypy and pyright, where a project configures or calls them."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from assay.ecosystems.base import WARM
from assay.ecosystems.invocations import Automation, Invocations, mappings, searches
from assay.ecosystems.linting import LintedProject, Linter, LinterPackage, by_line
from assay.ecosystems.paths import ancestors, matcher
from assay.ecosystems.python.linter_locks import lock_linter
from assay.history import Snapshot
from assay.recipes import files, nox
from assay.records.lint import LinterKind, LintFinding

SETTINGS = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "ruff.toml", ".ruff.toml", ".flake8", ".isort.cfg"),
    *("mypy.ini", ".mypy.ini", "pyrightconfig.json"),
)
_RULES = r"--(extend-)?(select|ignore|exclude|per-file-ignores)|--config"
_TASK_RUNNERS = ("tox", "poe", "hatch", "pdm", "taskipy", "pixi", "rye")
_TOX_SYNTAX = re.compile(r"^[\w{},.!-]+: |^- ?|\{posargs:?([^{}]*)\}|\{tox_?(?:inidir|root)\}/?", re.M)
_MYPY_VALUED = r"--(config-file|python-version|platform|exclude|follow-imports|(en|dis)able-error-code)|-[pm]"
_MYPY_FLAGS = (
    r"--(strict|(no-)?(dis)?allow|(no-)?warn|(no-)?implicit|no-strict|check-untyped|ignore-missing)[\w-]*"
    r"|--((no-)?namespace-packages|explicit-package-bases|scripts-are-modules|extra-checks)"
)
_MYPY_HOOK_DEFAULTS = "--ignore-missing-imports --scripts-are-modules"


def linters(project: LintedProject) -> list[Linter]:
    """The project's own, and those of the repository's root that it does not configure again."""
    folders = [_Folder(project, project.parent.within(each)) for each in dict.fromkeys(("", project.folder))]
    found = {}
    for folder in folders:
        for declare in (_ruff_check, _flake8, _ruff_format, _black, _isort, _mypy, _pyright):
            if linter := declare(folder):
                found[linter.name] = linter
    if "mypy" in found and "pyright" in found:  # a second type checker would cost more than all the rest
        found["pyright"] = replace(found["pyright"], covers=lambda path: False)
    return list(found.values())


@dataclass(frozen=True)
class _Folder:
    project: LintedProject
    tree: Snapshot

    @cached_property
    def automation(self) -> Automation:
        return Automation(self.tree, list(_scripts(self.tree)))

    def settings(self, name: str, *own_files: str) -> dict[str, Any] | None:
        """A linter's table or section. None if it has none."""
        for path in (*own_files, "setup.cfg", "tox.ini"):
            if name in (sections := files.ini(self.tree.text(path))):
                return sections[name]
        table = files.dig(files.toml(self.tree, "pyproject.toml"), "tool", name)
        has_own_file = any(path in self.tree.files for path in own_files)
        return table if isinstance(table, dict) else {} if has_own_file else None

    def linter(self, name: str, kind: LinterKind, calls: Invocations, arguments: str, **more: Any) -> Linter:
        """`is_excluded` is for those that pass over their exclusions when they are given a file's name."""
        program = name.split()[0]
        is_excluded: Callable[[str], bool] = more.pop("is_excluded", lambda path: False)
        hooks = Automation(self.project.parent).invocations(program, hooks=rf"{program}(-check|-format)?")
        lock = partial(lock_linter, self.project, program, [*calls.found, *hooks.found])
        package = LinterPackage(program, lock=lock)
        suffixes = (".py",) if program == "flake8" else (".py", ".pyi")
        return Linter(
            name=name,
            kind=kind,
            folder=self.tree.folder,
            covers=lambda path: path.endswith(suffixes) and calls.covers(path) and not is_excluded(path),
            command=f"{more.pop('variables', '')} {package.program} {arguments}".strip(),
            package=package,
            **more,
        )


def _scripts(tree: Snapshot) -> Iterator[str]:
    """What tox, nox and the task runners of pyproject.toml run."""
    tools = files.table(files.toml(tree, "pyproject.toml"), "tool")
    for section in files.ini(tree.text("tox.ini") or files.string(tools, "tox", "legacy_tox_ini")).values():
        yield _TOX_SYNTAX.sub(r"\1", section.get("commands", "")).replace("{envpython}", "python")
    tables = [files.toml(tree, "tox.toml"), *(tools.get(name) for name in _TASK_RUNNERS)]
    for table in mappings(tables):
        named = {**files.table(table, "scripts"), **files.table(table, "tasks")}
        for command in (*named.values(), table.get("cmd"), table.get("shell")):
            yield from files.strings(command)
        commands = table.get("commands")
        for command in commands if isinstance(commands, list) else ():
            yield command if isinstance(command, str) else shlex.join(files.strings(command))
    yield from (script.text for scripts in nox.sessions(tree).values() for script in scripts)


def _ruff_check(folder: _Folder) -> Linter | None:
    valued = f"{_RULES}|--line-length|--target-version"
    # Its first releases had no subcommands.
    calls = folder.automation.invocations(
        r"ruff (check|\.|--.*)", "ruff(-check)?", "(astral-sh|chartboost)/ruff-action", valued
    )
    if not calls and folder.settings("ruff", "ruff.toml", ".ruff.toml") is None:
        return None
    arguments = f'check --no-fix --no-cache --force-exclude {calls.options("--preview")} "$@"'
    variables = "RUFF_OUTPUT_FORMAT=json RUFF_FORMAT=json"  # the option has changed its name
    return folder.linter("ruff check", "lint", calls, arguments, variables=variables, read=_read_ruff)


def _read_ruff(output: str) -> Iterator[LintFinding]:
    for each in json.loads(output or "[]"):
        line, rule = each["location"]["row"], each["code"] or ""
        yield LintFinding(path=each["filename"], line=line, rule=rule, message=each["message"])


def _ruff_format(folder: _Folder) -> Linter | None:
    calls = folder.automation.invocations("ruff format", "ruff-format", valued="--config|--line-length")
    tables = (
        folder.settings("ruff") or {},
        *(files.toml(folder.tree, f"{dot}ruff.toml") for dot in ("", ".")),
    )
    if not (calls or any(isinstance(table.get("format"), dict) for table in tables)):
        return None
    arguments = f'format --no-cache --force-exclude {calls.options("--preview")} "$@"'
    return folder.linter("ruff format", "format", calls, arguments)


def _flake8(folder: _Folder) -> Linter | None:
    calls = folder.automation.invocations("flake8", "flake8", valued=rf"{_RULES}|--max-[\w-]+")
    settings = folder.settings("flake8", ".flake8")
    if not calls and settings is None:
        return None
    listed = " ".join(files.string(settings, key) for key in ("exclude", "extend-exclude"))
    is_excluded = matcher(tuple(re.sub(r"^\./", "/", each) for each in re.findall(r"[\w./*?-]+", listed)))
    arguments = f'--jobs=1 --format=default {calls.options()} "$@"'
    read = by_line(r"(?P<path>\S.*?):(?P<line>\d+):\d+: (?P<rule>[A-Z]+\d+) (?P<message>.*)")
    return folder.linter("flake8", "lint", calls, arguments, read=read, is_excluded=is_excluded)


def _black(folder: _Folder) -> Linter | None:
    valued = "--config|-l|--line-length|-t|--target-version|--(extend-|force-)?exclude"
    calls = folder.automation.invocations("black", "black(-jupyter)?", "psf/black", valued)
    settings = folder.settings("black")
    if not calls and settings is None:
        return None
    keys = ("exclude", "extend-exclude", "extend_exclude")
    patterns = [pattern for key in keys if (pattern := files.string(settings, key))]

    def is_excluded(path: str) -> bool:
        return any(searches(f"(?x){each}" if "\n" in each else each, f"/{path}") for each in patterns)

    arguments = f'{calls.options("-[SC]|--skip-.*|--preview")} "$@"'
    return folder.linter("black", "format", calls, arguments, is_excluded=is_excluded)


def _isort(folder: _Folder) -> Linter | None:
    valued = r"--profile|-l|--line-length|--settings-\w+|--sp|-p|--project|--skip"
    calls = folder.automation.invocations("isort", "isort", "isort/isort-action", valued)
    if not calls and folder.settings("isort", ".isort.cfg") is None:
        return None
    arguments = f'--filter-files {calls.options("--force-s.*|--sl|--combine-as")} "$@"'
    return folder.linter("isort", "format", calls, arguments)


def _mypy(folder: _Folder) -> Linter | None:
    """It runs on all that the project has it check, as a change can break a file that it does not touch."""
    calls = folder.automation.invocations("mypy", "mypy", valued=_MYPY_VALUED)
    settings = folder.settings("mypy", "mypy.ini", ".mypy.ini")
    if not calls and settings is None:
        return None
    first = calls.found[0] if calls else None
    is_hook = first is not None and first.is_hook
    options = _MYPY_HOOK_DEFAULTS if first and is_hook and not first.arguments else calls.options(_MYPY_FLAGS)
    named = calls.paths(first) if first else []
    listed = named or re.findall(r"[^\s,]+", " ".join(files.strings(settings, "files")))
    sources = [path for path in listed if not folder.project.is_test(f"{folder.tree.locate(path)}/")]
    names_modules = {"-p", "-m"} & set(options.split()) or {"packages", "modules"} & set(settings or ())
    is_whole = bool(listed or names_modules) and not is_hook
    if not is_whole:
        targets = '"$@"'
    elif not named and re.search(r"[*$~]", " ".join(listed)):  # only mypy can expand these
        targets = ""
    else:
        targets = " ".join(map(_glob, sources or listed))
    return folder.linter(
        "mypy",
        "types",
        calls,
        f"{options} --cache-dir={WARM}/mypy --no-pretty --no-color-output --show-error-codes {targets}",
        takes="nothing" if is_whole else "files",
        read=by_line(
            r"(?P<path>\S.*?):(?P<line>\d+)(:\d+)*: error: (?P<message>.*?)(  \[(?P<rule>[\w-]+)\])?"
        ),
        keeps_cache=True,
        is_excluded=lambda path: is_whole and bool(listed) and not _is_within(path, listed),
    )


def _glob(path: str) -> str:
    return "*".join(shlex.quote(part) if part else "" for part in path.split("*"))


def _is_within(path: str, targets: list[str]) -> bool:
    places = {path, *(folder or "." for folder in ancestors(path))}
    return any(posixpath.normpath(each) in places or re.search(r"[*$~]", each) for each in targets)


def _pyright(folder: _Folder) -> Linter | None:
    calls = folder.automation.invocations(
        "pyright", "pyright", "jakebailey/pyright-action", "-p|--project|--pythonversion"
    )
    if not calls and folder.settings("pyright", "pyrightconfig.json") is None:
        return None
    named = shlex.join(calls.paths(calls.found[0])) if calls else ""
    arguments = f"--outputjson {calls.options()} {named}"
    return folder.linter("pyright", "types", calls, arguments, takes="nothing", read=_read_pyright)


def _read_pyright(output: str) -> Iterator[LintFinding]:
    for each in json.loads(output)["generalDiagnostics"]:
        if each["severity"] == "error":
            line = each["range"]["start"]["line"] + 1 if "range" in each else None
            message = each["message"].partition("\n")[0]
            yield LintFinding(path=each["file"], line=line, rule=each.get("rule", ""), message=message)
