"""ESLint, Prettier, Biome and tsc. The project's own lock has installed them with its other packages."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from assay.ecosystems.invocations import Automation, Invocations
from assay.ecosystems.javascript.halves import SUFFIXES, Json, table
from assay.ecosystems.javascript.packages import dependencies, lineage, manifest
from assay.ecosystems.linting import LintedProject, Linter, by_line
from assay.ecosystems.paths import matcher
from assay.history import Snapshot
from assay.records.lint import LinterKind, LintFinding
from assay.sandbox import WORK

_ESLINT = ("eslint.config.*", ".eslintrc*")
_PRETTIER = ("prettier.config.*", ".prettierrc*", ".prettierignore")
_BIOME = ("biome.json", "biome.jsonc")
SETTINGS = (*_ESLINT, ".eslintignore", *_PRETTIER, *_BIOME, "[jt]sconfig*.json", "package.json")
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_MOST_EXTENDED = 8
_ERROR = 2  # ESLint's severity


def linters(project: LintedProject) -> list[Linter]:
    """Each as the nearest package has it, from the project's folder up."""
    found: dict[str, Linter] = {}
    for folder in reversed(lineage(project.folder)):
        package = _Package(project.parent.within(folder), lineage(project.folder))
        for declare in (_eslint, _prettier, _biome, _tsc):
            found |= {linter.name: linter for linter in declare(package)}
    return list(found.values())


@dataclass(frozen=True)
class _Package:
    tree: Snapshot
    lineage: list[str]  # of the project

    @cached_property
    def manifest(self) -> Json:
        return manifest(self.tree, "")

    @cached_property
    def automation(self) -> Automation:
        return Automation(self.tree, list(map(str, table(self.manifest, "scripts").values())))

    def can_run(self, name: str) -> bool:
        root = Snapshot(self.tree.store, self.tree.tree)
        return any(name in dependencies(manifest(root, folder)) for folder in self.lineage)

    def has(self, globs: tuple[str, ...]) -> bool:
        return any(map(matcher(globs), (path for path in self.tree.files if "/" not in path)))

    def linter(
        self,
        name: str,
        kind: LinterKind,
        calls: Invocations,
        command: str,
        suffixes: tuple[str, ...],
        **more: Any,
    ) -> Linter:
        programs = ":".join(f"{WORK}/{folder}/node_modules/.bin" for folder in self.lineage)
        return Linter(
            name=name,
            kind=kind,
            folder=self.tree.folder,
            covers=lambda path: path.endswith(suffixes) and calls.covers(path),
            command=f"PATH={shlex.quote(programs)}:$PATH\n{command}",
            **more,
        )


def _eslint(package: _Package) -> Iterator[Linter]:
    if not package.can_run("eslint"):
        return
    valued = "-c|--config|--ignore-path|--ignore-pattern|--rulesdir|--rule|--ext"
    calls = package.automation.invocations("eslint", "eslint", valued=valued)
    if calls or package.has(_ESLINT) or "eslintConfig" in package.manifest:
        arguments = " ".join(word for call in calls.found for word in call.arguments)
        # A warning stops no merge, unless the project says so.
        quiet = "" if re.search(r"--max-warnings[ =]0", arguments) else "--quiet"
        command = f'eslint --format json {quiet} {calls.options("--report-unused-disable-directives")} "$@"'
        yield package.linter("eslint", "lint", calls, command, (*SUFFIXES, ".vue"), read=_read_eslint)


def _read_eslint(output: str) -> Iterator[LintFinding]:
    # Plugins print their own warnings before the report.
    for file in json.loads(output.strip().rpartition("\n")[2]):
        for each in file["messages"]:
            if each.get("ruleId") or each["severity"] == _ERROR:  # not the note that a file is ignored
                rule, line = each.get("ruleId") or "", each.get("line")
                yield LintFinding(path=file["filePath"], line=line, rule=rule, message=each["message"])


def _prettier(package: _Package) -> Iterator[Linter]:
    if not package.can_run("prettier"):
        return
    valued = "--config|--ignore-path|--print-width|--tab-width|--trailing-comma|--arrow-parens"
    calls = package.automation.invocations("prettier", "prettier", valued=valued)
    if calls or package.has(_PRETTIER) or "prettier" in package.manifest:
        options = calls.options("--single-quote|--no-semi|--use-tabs|--no-bracket-spacing")
        yield package.linter("prettier", "format", calls, f'prettier --write {options} "$@"', SUFFIXES)


def _biome(package: _Package) -> Iterator[Linter]:
    if not (package.can_run("@biomejs/biome") and package.has(_BIOME)):
        return
    lints = package.automation.invocations("biome (lint|check|ci)", "biome-(lint|check|ci)")
    formats = package.automation.invocations("biome (format|check|ci)", "biome-(format|check|ci)")
    common = '--no-errors-on-unmatched --vcs-enabled=false "$@"'
    if lints or not formats:
        command = f"biome lint --reporter=github --max-diagnostics=9999 {common}"
        read = by_line(
            r"::error title=(?P<rule>.*?),file=(?P<path>.*?),line=(?P<line>\d+).*?::(?P<message>.*)"
        )
        yield package.linter("biome lint", "lint", lints, command, SUFFIXES, read=read)
    if formats or not lints:
        yield package.linter("biome format", "format", formats, f"biome format --write {common}", SUFFIXES)


def _tsc(package: _Package) -> Iterator[Linter]:
    """Once for each settings file that the scripts name. It cannot check a file without its project."""
    if not package.can_run("typescript"):
        return
    calls = package.automation.invocations("tsc")
    lines = (" ".join(call.arguments) for call in calls.found)
    named = (re.search(r"(?:^| )(?:-p|--project)[ =](\S+)|$", line) for line in lines)
    wanted = dict.fromkeys(_tsconfig(found[1] or ".") for found in named if found) or ["tsconfig.json"]
    # One that only refers to others checks nothing without building them.
    texts = {path: package.tree.text(path) for path in wanted}
    projects = [path for path, text in texts.items() if text and '"references"' not in text]
    if not projects:
        return
    has_javascript = any(_checks_javascript(package.tree, path) for path in projects)
    runs = (f"tsc --noEmit --pretty false -p {shlex.quote(path)} || status=$?" for path in projects)
    yield package.linter(
        "tsc",
        "types",
        Invocations(package.tree, (), ""),
        "\n".join(["status=0", *runs, "exit $status"]),
        SUFFIXES if has_javascript else _TYPESCRIPT,
        takes="nothing",
        read=by_line(
            r"(?P<path>\S.*?(?<!\.json))\((?P<line>\d+),\d+\): error (?P<rule>TS\d+): (?P<message>.*)"
        ),
        exit_codes=(1, 2),
    )


def _checks_javascript(tree: Snapshot, path: str) -> bool:
    """By the nearest of the settings that it extends. They are JSON with comments, so they are searched."""
    for _ in range(_MOST_EXTENDED):
        text = re.sub(r"(?m)^\s*/[/*].*", "", tree.text(path))
        if setting := re.search(r'"checkJs"\s*:\s*(true|false)', text):
            return setting[1] == "true"
        if not (base := re.search(r'"extends"\s*:\s*"(\.[^"]*?)(\.json)?"', text)):
            break
        path = posixpath.join(posixpath.dirname(path), f"{base[1]}.json")
    return False


def _tsconfig(path: str) -> str:
    return (path if path.endswith(".json") else f"{path}/tsconfig.json").removeprefix("./")
