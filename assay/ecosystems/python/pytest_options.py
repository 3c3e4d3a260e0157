"""The pytest command: the project's own options, less those that stop, hide, reorder or spread tests."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from assay.ecosystems.paths import ancestors
from assay.history import Snapshot
from assay.recipes import files

DROPPED = re.compile(
    r"-x|-f|--(exitfirst|lf|ff|nf|sw|stepwise|last-failed|failed-first|new-first|looponfail|pdb|forked|boxed"
    r"|strict-config"
    r"|no-cov.*|cov-(branch|append|reset)|flake8|flakes|pep8|pycodestyle|pydocstyle|pylint|black|isort|ruff.*"
    r"|mypy|mypy-(only|ignore|same|pyproject-toml-file=).*|random-order|self-contained-html|instafail"
    r"|(no-)?testmon(-\w+)*|randomly-dont-[\w-]+|force-sugar|old-summary|sugar-no-trace|no-pylint"
    r"|pylint-no-vcs|mypy-(no-status-check|xfail))"
)
DROPPED_WITH_VALUE = re.compile(
    r"-n|--(maxfail|numprocesses|maxprocesses|dist|tx|max-worker-restart|cov|cov-[\w-]+|reruns-delay|html"
    r"|junit-?xml|randomly-seed|random-order-[\w-]+|css|pylint-[\w-]+|sugar-[\w-]+"
    r"|mypy-[\w-]+|basetemp|result-?log|report-log)"
)
# These are never installed, or are turned off.
ABSENT_PLUGIN = re.compile(
    r"(pytest_)?(randomly|random_order|sugar|testmon|html|flake8|pylint|black|mypy)(\..*)?"
)
TAKES_PATH = re.compile(
    r"-[pck]|--(ignore|ignore-glob|deselect|rootdir|confcutdir|pyargs|[\w-]*(file|dir|path))"
)


def command(project: Snapshot, selection: tuple[str, ...]) -> str:
    settings = _settings(project, selection)
    words = ["assay-pytest"]
    if options := settings.get("addopts"):
        words += ["-o", f"addopts={shlex.join(_kept(project, _without_absent_plugins(_split(options))))}"]
    if settings.get("required_plugins"):
        words += ["-o", "required_plugins="]
    return f'{shlex.join(words)} -- "$@"'


def doctest_globs(project: Snapshot, selection: tuple[str, ...]) -> list[str]:
    options = " ".join(_split(_settings(project, selection).get("addopts", "")))
    return re.findall(r"--doctest-glob[= ](\S+)", options)


def _settings(project: Snapshot, selection: tuple[str, ...]) -> dict[str, Any]:
    """As pytest finds them: in the first file with a section for it, upwards from the selected tests."""
    common = posixpath.commonpath([posixpath.dirname(project.locate(path)) for path in selection] or [""])
    root = Snapshot(project.store, project.tree)
    for folder in (common, *ancestors(common)):
        here = root.within(folder)
        pyproject = files.table(files.toml(here, "pyproject.toml"), "tool", "pytest")
        for found in (
            *(files.toml(here, name).get("pytest") for name in ("pytest.toml", ".pytest.toml")),
            *(
                files.ini(text).get("pytest", {})
                for name in ("pytest.ini", ".pytest.ini")
                if (text := here.text(name))
            ),
            pyproject.get("ini_options", pyproject or None),
            files.ini(here.text("tox.ini")).get("pytest"),
            *map(files.ini(here.text("setup.cfg")).get, ("tool:pytest", "pytest")),
        ):
            if isinstance(found, dict):
                return found
    return {}


def _split(options: object) -> list[str]:
    if isinstance(options, list):
        return [str(option) for option in options]
    try:
        return shlex.split(str(options), comments=True)
    except ValueError:
        return []


def _without_absent_plugins(words: list[str]) -> list[str]:
    kept: list[str] = []
    for word in words:
        if kept[-1:] == ["-p"] and ABSENT_PLUGIN.fullmatch(word):
            kept.pop()
        elif not (word.startswith("-p") and ABSENT_PLUGIN.fullmatch(word[2:])):
            kept.append(word)
    return kept


def _kept(project: Snapshot, words: list[str]) -> Iterator[str]:
    for previous, word in zip(["", *words], words, strict=False):
        if word.startswith("-"):
            name = "-n" if word.startswith("-n") else word.partition("=")[0]
            if not DROPPED.fullmatch(word) and not DROPPED_WITH_VALUE.fullmatch(name):
                yield word.replace("x", "") if re.fullmatch(r"-[vqslx]+", word) else word
        elif DROPPED_WITH_VALUE.fullmatch(previous) and not DROPPED.fullmatch(previous):
            continue
        elif TAKES_PATH.fullmatch(previous) or not _is_path(project, word):  # a bare path would select more
            yield word


def _is_path(project: Snapshot, word: str) -> bool:
    path = posixpath.normpath(word)
    return path == "." or path in project.files or any(name.startswith(f"{path}/") for name in project.files)
