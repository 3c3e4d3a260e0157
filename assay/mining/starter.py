"""A survey as an `assay.toml` to edit. Every setting in it is a comment, as a pinned value is no longer
inferred for each commit's day."""

import json
import textwrap
from collections.abc import Iterator

from assay.config.environment import LimitSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import EnvironmentOption, Failure
from assay.ecosystems.search import version_of
from assay.mining.survey import Project, Survey

WIDTH = 100
ENVIRONMENT = """\
[environment]
## Programs and libraries from conda-forge.
conda_packages = []
## Shell commands: `setup` runs once, online; `before_tests` before each run of the tests, offline.
setup = []
before_tests = []
## More paths for the test half. A leading ! makes a path source.
test_globs = []"""
TOOLS = """\
[tools.in-house]
command = "our-agent --task-file $ASSAY_PROMPT_FILE"

[tools.aider]
preset = "aider"
model = "gpt-6.2-sol"
api_key_env = "OPENAI_API_KEY\""""


def starter_file(survey: Survey) -> str:
    limits = "".join(f"\n{name} = {value:g}" for name, value in LimitSettings())
    parts = [
        _prose(
            f"What Assay inferred for {survey.name}, from its newest {survey.candidates} candidates. As it"
            " stands this file changes nothing: remove the # before a table and the settings that you want."
        ),
        f"{_prose('Ceilings for one run of the tests.')}\n[limits]{limits}",
        _prose(f"These are tests: {', '.join(survey.test_paths) or 'no file of this revision'}")
        + f"\n{ENVIRONMENT}",
        *("\n".join(_project(project)) for project in survey.projects),
        f"{_prose('The tools to compare. They are never read from the mined repository.')}\n{TOOLS}",
    ]
    lines = "\n\n".join(parts).split("\n")
    return "".join(f"{line}\n" if line[:2] in ("", "##") else f"# {line}\n" for line in lines)


def _project(project: Project) -> Iterator[str]:
    route, rung = project.route, project.rung
    heading = f"{route.project or 'The root folder'}: {project.candidates} of the candidates."
    if isinstance(route.tests, Failure):
        yield _prose(f"{heading} Assay cannot run {route.tests.detail} by itself, so say how.")
    elif rung:
        outcome = f"failed: {rung.lock.detail}" if isinstance(rung.lock, Failure) else "would be tried first"
        yield _prose(f"{heading} For {project.day}, {rung.description} {outcome}.")
        yield _prose(f"Its tests run as: {route.tests.command}")
    yield "[[override]]"
    if route.project:
        yield f"path = {_string(route.project)}"
    if rung:
        yield f"since = {project.day}"
        yield from _inferred(route.ecosystem, rung)
    else:
        yield 'ecosystem = "custom"'
        yield 'build_command = "make tests"'
        yield 'test_command = \'run-tests --junit "$ASSAY_REPORT" "$@"\''


def _inferred(name: str, rung: EnvironmentOption) -> Iterator[str]:
    if not isinstance(rung.lock, Failure):
        version = version_of(rung.lock.toolchain, ECOSYSTEMS[name].toolchain_package)
        yield f"{'python' if name == 'python' else 'toolchain'} = {_string(version)}"
    if rung.variables:
        pairs = (f"{variable} = {_string(value)}" for variable, value in rung.variables.items())
        yield f"variables = {{ {', '.join(pairs)} }}"


def _prose(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(
        printable, WIDTH, initial_indent="## ", subsequent_indent="## ", break_on_hyphens=False
    )


def _string(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")
