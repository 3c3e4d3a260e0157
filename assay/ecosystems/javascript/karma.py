"""karma: its file of settings, the tests that it lists, and a browser to run them in."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from assay.ecosystems.javascript.commands import RunnerCall
from assay.ecosystems.javascript.halves import RARER_SETTINGS
from assay.ecosystems.paths import matcher, with_braces_expanded
from assay.history import Snapshot

# conda-forge has no Chromium. Its Firefox does not name the libraries that it loads, even when headless.
BROWSER = ("firefox 128.*", "gtk3", "alsa-lib", "dbus", "xorg-libxtst", "fonts-conda-forge")
PATH = re.compile(r"""["'`]([\w.{*][^"'`\s]*/[^"'`\s]*\.[\w{},*]+)["'`]""")
FOR_ONE_USE = re.compile(r"sauce|browserstack|remote|cover|debug|watch", re.I)


def call(package: Snapshot, scripted: Sequence[RunnerCall]) -> RunnerCall | None:
    """The plainest of the scripts' calls, with the file of settings as its first option."""
    own = (each for each in scripted if each.runner == "karma")
    plainest = min(own, key=_how_special, default=RunnerCall("karma"))
    named = [posixpath.normpath(word) for word in plainest.options if not word.startswith("-")]
    usual = filter(matcher(RARER_SETTINGS["karma"]), package.files)
    found = [*filter(package.files.__contains__, named), *sorted(usual, key=lambda path: (len(path), path))]
    flags = (word for word in plainest.options if word.startswith("-"))
    return replace(plainest, options=(found[0], *flags)) if found else None


def listed(package: Snapshot, scripted: Sequence[RunnerCall]) -> Callable[[str], bool]:
    """Whether its settings spell out a path or a glob for a file. They are code, and are not run here."""
    found = call(package, scripted)
    settings = found.options[0] if found else ""
    globs = (each for glob in PATH.findall(package.text(settings)) for each in with_braces_expanded(glob))
    bases = ("", posixpath.dirname(settings))
    return matcher(tuple("/" + posixpath.normpath(f"./{base}/{glob}") for glob in globs for base in bases))


def _how_special(call: RunnerCall) -> tuple[bool, int]:
    is_special = "--no-single-run" in call.words or any(map(FOR_ONE_USE.search, call.words))
    return is_special, len(call.words) + len(call.variables)
