"""What a command is for, by its words."""

import posixpath
import re
from collections.abc import Sequence

from assay.recipes.recipe import Purpose

# Each only sets the scene for the command that follows it. The words are joined by single spaces.
WRAPPER = re.compile(
    r"(?:sudo(?: -[ug] \S+| -\S+)*|env(?= )|time|exec|nice|nohup|travis_retry|travis_wait(?: \d+)?"
    r"|timeout \d\S*|xvfb-run(?: -[sn] \S+| -\S+)*|npx(?: -\S+)*|(?:bundle|pnpm|yarn) exec|cross-env"
    r"|uvx(?: --(?:with|from) \S+| -\S+)*"
    r"|(?:uv|poetry|pipenv|pdm|hatch|rye|pixi|pipx) run"
    r"(?: (?:-p|--(?:with\S*|python|extra|group|only-group|package|env-file|resolution)) (?!-)\S+| -\S+)*"
    r"|docker[ -]compose(?: -f \S+)* (?:run|exec)(?: -[euw] \S+| -\S+)* \S+"
    r"|\w+=\S*) "
)
# These stand for `python`.
INTERPRETER = re.compile(
    r"(?:(?:\S*/)?(?:python[\d.]*|pypy3?)(?: -[WX] \S+| -[^m\sc]\S*)*(?= )(?: -m(?= coverage run))? ?)?"
    r"(?:coverage3? run(?: --(?:source|rcfile|omit|include) \S+| -(?!m )\S+)* )?"
)
_MANAGE = r"(?:\S*manage\.py|django-admin(?:\.py)?|django)"
_PACKAGES = r"(?:npm|yarn|pnpm|bun)"
# The first that matches decides.
PURPOSES = (
    (Purpose.SYSTEM, r"(apt-get|apt|aptitude)( -\S+)* install"),
    (
        Purpose.OTHER,
        r"(flake8|pylint|ruff|black|isort|mypy|pyright|pyflakes|pycodestyle|pep8|bandit|codespell|pre-commit|prek"
        r"|eslint|prettier|golangci-lint|golint|gofmt|staticcheck|shellcheck|twine|codecov|coveralls|goveralls"
        r"|coverage|sphinx-build|mkdocs|check-manifest|git|gh|aws|gcloud|ssh|scp|kubectl|helm|sleep|set|shopt"
        r"|source|\.|ls|pwd|which|env|printenv|true|false|:|exit|test|ulimit|uname|df|free|nproc|eval|unset|trap)"
        r"|go (vet|version|env|fmt|tool)|cargo (fmt|clippy|doc)|\S+ (--version|-V)"
        rf"|{_MANAGE} (check|makemigrations)"
        rf"|{_PACKAGES}( run)? (lint|format|publish|audit|type-?check|check[-:]types)\S*"
        r"|tsc( \S+)* --noEmit|docker (build\S*|login|push|pull|ps|logs)",
    ),
    (
        Purpose.TEST,
        r"(py\.?test|nosetests|nose2?|unittest|trial|green|stestr|tox|nox|jest|vitest|_?mocha|ava|tape?|jasmine"
        r"|karma|nyc|c8|ctest|prove|bats|rspec|phpunit|gotestsum|ginkgo)"
        rf"|({_MANAGE}|setup\.py|go|richgo|meson|hatch|dotnet|bazel|deno) test|cargo( \+\S+)? (test|nextest)"
        r"|(run[_-]?)?tests?(\.\w+)?|(test|check):\S+|node( \S+)* --test"
        rf"|{_PACKAGES}( run| run-script)? (t|test\S*)|(mvnw?|gradlew?)( \S+)* (test|verify|check)"
        r"|(g?make|ninja|just)( \S+)* (check|tests?)([_-]\S+)?",
    ),
    (
        Purpose.SERVICE,
        r"systemctl|service|psql|createdb|createuser|pg_\w+|initdb|mysql\w*|mariadb\S*|redis-\w+|mongo\w*"
        r"|memcached|docker(-compose)?",
    ),
    (
        Purpose.INSTALL,
        r"pip[\d.]*|pipx|uv|poetry|pipenv|pdm|hatch|conda|mamba|micromamba|easy_install|virtualenv|venv|ensurepip"
        r"|curl|wget|brew|apt\S*|add-apt-repository|dpkg|yum|dnf|apk|gem|bundle|rustup|nvm|pyenv|corepack"
        rf"|setup\.py (install|develop)|go (get|install|mod)|cargo (install|fetch)|yarn$|yarn -\S+"
        rf"|{_PACKAGES} (ci|i|install|add|config)",
    ),
    (
        Purpose.BUILD,
        r"g?make|cmake|meson|ninja|configure|autoreconf|autogen\.sh|bootstrap(\.sh)?|tsc|build|mvnw?|gradlew?"
        rf"|(go|cargo) build|setup\.py (build(_ext)?|sdist|bdist\w*)|{_PACKAGES}( run)? build\S*",
    ),
)
_SIGNS = [(purpose, re.compile(rf"(?:{sign})(?: |$)")) for purpose, sign in PURPOSES]
PRINTS = ("echo", "printf", "cat", "grep", "head", "tail", "find", "diff", "date")
MOST_WORDS = 40  # no more are needed to tell


def unwrap(words: Sequence[str]) -> tuple[int, int]:
    """Where the command begins after its wrappers, and where its program does after any interpreter."""
    line = _line(words)
    position = 0
    while wrapper := WRAPPER.match(line, position):
        position = wrapper.end()
    interpreter = INTERPRETER.match(line, position)
    assert interpreter
    return line.count(" ", 0, position), line.count(" ", 0, interpreter.end())


def purpose_of(words: Sequence[str], rest: str = "") -> Purpose:
    """`words` have no wrappers. `rest` is what follows them: redirections and pipes."""
    line = _line(program_of(words))
    found = next((purpose for purpose, sign in _SIGNS if sign.match(line.rstrip())), None)
    if words[0] in PRINTS:
        if re.search(r"\|\s*(sudo .*)?(psql|mysql)", rest):
            return Purpose.SERVICE
        return Purpose.PREPARE if re.search(r">\s*[^\s&>/$]", rest) else Purpose.OTHER
    return found or Purpose.PREPARE


def program_of(words: Sequence[str]) -> list[str]:
    """`python -m pytest` and `.venv/bin/pytest` are both `pytest`."""
    words = [re.sub(r"^\w+:(?=python$|pip$|pytest$)", "", words[0]), *words[1:]]  # Hatch's environment
    own = list(words[1:] if words[0] == "python" and len(words) > 1 else words)
    own = own[1:] if own[0] in ("-m", "sh", "bash") and len(own) > 1 else own
    return [posixpath.basename(own[0]), *own[1:]]


def _line(words: Sequence[str]) -> str:
    return "".join(f"{re.sub(r'[^!-~]', '_', word[:200]) or '_'} " for word in words[:MOST_WORDS])
