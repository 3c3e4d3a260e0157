"""tox's settings, for one environment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from assay.history import Snapshot
from assay.recipes import files
from assay.recipes.drafts import UNKNOWN, Script, replace_all, unset
from assay.sandbox import WORK

PYTHON_FACTOR = re.compile(r"py\d[\d.]*|3\.\d+")
CONDITION = re.compile(r"([\w{}.,! -]+):\s+(.*)|([\w{}.,!-]+):(?!//)(.*)")
REFERENCE = re.compile(r"\{\[([^\]]+)\]([\w-]+)\}")
SPECIAL = re.compile(r"lint|doc|typ|mypy|flake|style|main|master|dev|latest|min|lowest|oldest|report")
ROOT = re.compile(r"\{tox_?(inidir|root)\}")
SUBSTITUTION = re.compile(r"(?<!\$)\{([\w/]+)(?::([^{}]*))?\}")
CONSTANTS = {"envpython": "python", "envtmpdir": "/tmp", "tempdir": "/tmp", "/": "/"}
MOST_EXPANSIONS = 2000


@dataclass(frozen=True)
class ToxEnvironment:
    sections: dict[str, dict[str, str]]  # all of the file's
    settings: dict[str, Any]
    factors: set[str]

    def values(self, *keys: str) -> list[str]:
        """The lines that apply to it."""
        text = "\n".join(line for key in keys for line in files.strings(self.settings, key))
        for _ in range(3):
            text = replace_all(REFERENCE, lambda found: files.string(self.sections, *found.groups()), text)
        return [kept for line in text.splitlines() if (kept := _if_applies(line.strip(), self.factors))]


def environment(project: Snapshot, python: str, name: str = "") -> ToxEnvironment:
    """Without a name, the ordinary one for that Python."""
    native = files.toml(project, "tox.toml") or files.table(
        files.toml(project, "pyproject.toml"), "tool", "tox"
    )
    sections = files.ini(
        project.text("tox.ini") or files.string(native, "legacy_tox_ini") or project.text("setup.cfg")
    )
    base = sections.get("testenv") or files.table(native, "env_run_base")
    own = sections.get(f"testenv:{name}") or files.table(native, "env", name)
    factors = set(name.split("-")) if name else _factors(sections.get("tox", {}), python)
    return ToxEnvironment(sections, base | own, factors)


def scripts(project: Snapshot, python: str, name: str = "") -> Iterator[Script]:
    found = environment(project, python, name)
    home = f"{WORK}/{project.folder}".rstrip("/")
    assigned = files.scalars(found.values("setenv", "set_env")) | files.scalars(
        files.table(found.settings, "set_env")
    )
    variables = {key.strip(): _substituted(value.strip(), home, {}) for key, value in assigned.items()}
    folder = _substituted("".join(found.values("changedir", "change_dir")[:1]), home, variables)
    for key in ("commands_pre", "commands"):
        listed = (
            " ".join(files.strings(each))
            for each in files.items(found.settings, key)
            if isinstance(each, list)
        )
        for line in "\n".join([*found.values(key), *listed]).replace("\\\n", " ").splitlines():
            text = _substituted(line.lstrip("-! "), home, variables)
            yield Script(text, project.locate(folder), variables)


def _substituted(text: str, home: str, variables: dict[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        key, rest = found[1].replace("_", ""), found[2] or ""
        if key == "env":
            name, has_default, default = rest.partition(":")
            return variables.get(name, default if has_default else unset(name))
        return rest if key == "posargs" else CONSTANTS.get(key, UNKNOWN)

    text = re.sub(r"\{env_?bin_?dir\}/", "", ROOT.sub(home, text))
    for _ in range(2):
        text = replace_all(SUBSTITUTION, value, text)
    return text


def names(settings: dict[str, str]) -> list[str]:
    """Of the environments that the `[tox]` section lists."""
    return expand(settings.get("envlist") or settings.get("env_list") or "")


def expand(expression: str) -> list[str]:
    """`py{38,39}-a, b` is three names."""
    waiting = [name.replace(" ", "") for name in re.findall(r"(?:\{[^}]*\}|[^,\s{])+", expression)]
    done: list[str] = []
    while waiting and len(done) < MOST_EXPANSIONS:
        name = waiting.pop(0)
        if braces := re.search(r"\{([^{}]*)\}", name):
            span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", braces[1])
            choices = map(str, range(int(span[1]), int(span[2]) + 1)) if span else braces[1].split(",")
            waiting[:0] = [name.replace(braces[0], choice, 1) for choice in choices]
        else:
            done.append(name)
    return done


def _factors(tox: dict[str, str], python: str) -> set[str]:
    """This Python's, with the others of the last ordinary environment, which has the newest libraries."""
    own = {"py", "py3", f"py{python.replace('.', '')}", f"py{python}", python}
    listed = [set(name.split("-")) for name in names(tox)]
    ordinary = [name for name in listed if not any(map(SPECIAL.search, name))]
    ours = [name for name in ordinary if name & own]
    chosen = ours or [name for name in ordinary if any(map(PYTHON_FACTOR.fullmatch, name))] or [set()]
    simplest = min(reversed(chosen), key=len)
    return own | {factor for factor in simplest if not PYTHON_FACTOR.fullmatch(factor)}


def _if_applies(line: str, factors: set[str]) -> str:
    condition = CONDITION.fullmatch(line)
    if not condition:
        return line
    for alternative in expand(condition[1] or condition[3]):
        if all((term.lstrip("!") in factors) != term.startswith("!") for term in alternative.split("-")):
            return (condition[2] or condition[4] or "").strip()
    return ""
