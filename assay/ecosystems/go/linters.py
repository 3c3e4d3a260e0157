"""golangci-lint, gofmt and go vet, where a project configures or calls them."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator

from assay.ecosystems.base import WARM
from assay.ecosystems.invocations import Automation, Invocations
from assay.ecosystems.linting import LintedProject, Linter, LinterPackage, by_line
from assay.ecosystems.paths import nearest
from assay.records.lint import LintFinding

SETTINGS = tuple(f".golangci.{ending}" for ending in ("yml", "yaml", "toml", "json"))
_REPORT_OPTIONS = {
    "1": "--out-format=json",
    "2": "--output.json.path=stdout --output.text.path=stderr --show-stats=false",
}
_ALL_FINDINGS = "--max-issues-per-linter=0 --max-same-issues=0 --fix=false --timeout=30m"
_PLACE = r"(?P<path>[^\s:]+\.go):(?P<line>\d+)(:\d+)?"


def linters(project: LintedProject) -> Iterator[Linter]:
    module = project.parent.within(project.folder)
    places = [Automation(each) for each in dict.fromkeys((module, project.parent))]

    def calls(command: str, hooks: str, actions: str = "", valued: str = "") -> Invocations:
        found = [each.invocations(command, hooks, actions, valued) for each in places]
        return next(filter(None, found), found[0])

    def covers(path: str) -> bool:
        is_own = nearest(project.parent.files, module.locate(path), "go.mod") == project.folder
        return path.endswith(".go") and is_own and not re.search(r"(^|/)(vendor|testdata)/", path)

    valued = "-[ED]|--(en|dis)able|--build-tags|-c|--config"
    golangci = calls("golangci-lint run", "golangci-lint.*", "golangci/golangci-lint-action", valued)
    yield from _golangci_lint(project, golangci, covers)
    if vet := calls("go vet", "go-vet.*", valued="--?tags"):
        yield Linter(
            name="go vet",
            kind="lint",
            folder=project.folder,
            covers=covers,
            command=f'go vet {vet.options("-(?!vettool|json|fix|diff|[vxnC]$)[a-z.]+")} "$@" 2>&1',
            takes="folders",
            read=by_line(rf"{_PLACE}: (?P<message>.*)"),
            exit_codes=(1, 2),
            keeps_cache=True,
        )
    if gofmt := calls("gofmt|go fmt", "go-?fmt.*"):
        command = f'gofmt -w {gofmt.options("-s")} "$@"'
        yield Linter(name="gofmt", kind="format", folder=project.folder, covers=covers, command=command)


def _golangci_lint(
    project: LintedProject, calls: Invocations, covers: Callable[[str], bool]
) -> Iterator[Linter]:
    home = nearest(project.parent.files, posixpath.join(project.folder, "go.mod"), *SETTINGS)
    if home is None and not calls:
        return
    # Each major release refuses the other's settings, which say whom they are for.
    text = "".join(map(project.parent.within(home or "").text, SETTINGS))
    is_second = re.search(r"""(?m)(^|[{,]\s*)"?version"? *[:=] *["']?2\b""", text)
    major = calls.version.partition(".")[0] or ("2" if is_second else "1")
    if major not in _REPORT_OPTIONS:
        return
    versions = (f"{calls.version}.*", f"{major}.*") if calls.version else (f"{major}.*",)
    package = LinterPackage("golangci-lint", conda=tuple(f"golangci-lint {each}" for each in versions))
    options = f"{_REPORT_OPTIONS[major]} {_ALL_FINDINGS} {calls.options('--(en|dis)able-all|--no-config')}"
    yield Linter(
        name="golangci-lint",
        kind="lint",
        folder=project.folder,
        covers=covers,
        command=f'GOLANGCI_LINT_CACHE={WARM}/golangci {package.program} run {options} "$@"',
        takes="folders",
        read=_read_golangci,
        keeps_cache=True,
        package=package,
    )


def _read_golangci(output: str) -> Iterator[LintFinding]:
    report, _ = json.JSONDecoder().raw_decode(output, output.index('{"Issues"'))
    for issue in report["Issues"] or ():
        if issue["FromLinter"] == "typecheck":  # no linter has then looked at the package
            raise ValueError(issue["Text"])
        path, line = issue["Pos"]["Filename"], issue["Pos"]["Line"]
        yield LintFinding(path=path, line=line, rule=issue["FromLinter"], message=issue["Text"])
