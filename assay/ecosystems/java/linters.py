"""Checkstyle and google-java-format. A build runs them as plugins; here each runs as a program of its own."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

from assay.ecosystems.java import poms
from assay.ecosystems.java.builds import GRADLE_BUILDS, builds_of
from assay.ecosystems.linting import LintedProject, Linter, LinterPackage
from assay.ecosystems.paths import ancestors
from assay.history import Snapshot
from assay.records.lint import LintFinding
from assay.sandbox import WORK

SETTINGS = ("*checkstyle*.xml", "**/config/checkstyle/*", "*suppressions.xml")
_GRADLE_RULES = "config/checkstyle/checkstyle.xml"
_BUILT_IN_RULES = ("sun_checks.xml", "google_checks.xml")
_SEVERITIES = ("error", "warning", "info")
_PLACE = re.compile(r"^\$\{?[\w.]+\}?/")  # such as ${project.basedir}/, or $rootDir/
_FORMATS = re.compile(r"\bgoogleJavaFormat\b|>fmt-maven-plugin<|\bgoogle-java-format\b")


@dataclass(frozen=True)
class _Checkstyle:
    rules: str
    suppressions: str = ""
    lowest: str = "error"  # the severity that fails the build
    properties: dict[str, str] = field(default_factory=dict)


def linters(project: LintedProject) -> Iterator[Linter]:
    tree = project.parent
    if not (builds := builds_of(tree, project.folder)):
        return
    build = builds[0]
    folders = list(ancestors(posixpath.join(project.folder, "pom.xml")))
    if build.tool == "maven":
        texts = [tree.text(posixpath.join(folder, "pom.xml")) for folder in folders]
        checkstyle = _in_maven(texts)
    else:
        shared = (text for path, text in build.files(tree).items() if not path.endswith(GRADLE_BUILDS))
        texts = [tree.text(posixpath.join(folder, name)) for folder in folders for name in GRADLE_BUILDS]
        texts += shared
        checkstyle = _in_gradle("\n".join(texts))
    if checkstyle:
        yield from _checkstyle(checkstyle, tree, folders)
    if _FORMATS.search(text := "\n".join(texts)):
        package = _package("google-java-format")
        style = "--aosp" if re.search(r"\.aosp\(|>\s*(?i:aosp)\s*<", text) else ""
        command = f'{package.name} --replace --skip-reflowing-long-strings {style} "$@"'
        yield Linter(
            name=package.name, kind="format", folder="", covers=_is_source, command=command, package=package
        )


def _in_maven(texts: list[str]) -> _Checkstyle | None:
    """The nearest pom's settings count."""
    projects = list(map(poms.parse, texts))
    plugins = [
        plugin
        for project in projects
        for plugin in project.iterfind(".//build//plugin")
        if plugin.findtext("artifactId") == "maven-checkstyle-plugin"
    ]
    known = {each.tag: each.text or "" for one in reversed(projects) for each in one.iterfind("properties/*")}

    def setting(tag: str, default: str = "") -> str:
        text = next(filter(None, (plugin.findtext(f".//{tag}") for plugin in plugins)), default)
        return re.sub(r"\$\{(.*?)\}", lambda name: known.get(name[1], name[0]), text).strip()

    if not plugins or any(plugin.find(".//checkstyleRules") is not None for plugin in plugins):
        return None
    return _Checkstyle(
        setting("configLocation", known.get("checkstyle.config.location", _BUILT_IN_RULES[0])),
        setting("suppressionsLocation", known.get("checkstyle.suppressions.location", "")),
        setting("violationSeverity", "error"),
        dict(re.findall(r"(?m)^\s*([\w.]+)\s*=\s*(.*?)\s*$", setting("propertyExpansion"))),
    )


def _in_gradle(text: str) -> _Checkstyle | None:
    if not re.search(r"""(?m)["']checkstyle["']|^\s*checkstyle\s*($|\{)""", text):
        return None
    named = re.search(r"""\bconfigFile\b[^"'\n]*["']([^"']+)""", text)
    lowest = "warning" if re.search(r"\bmaxWarnings\b\W+0\b", text) else "error"
    return _Checkstyle(named[1] if named else _GRADLE_RULES, lowest=lowest)


def _checkstyle(settings: _Checkstyle, tree: Snapshot, folders: list[str]) -> Iterator[Linter]:
    """Nothing, if its rules lie outside the repository."""

    def located(path: str) -> str:
        places = (tree.within(folder).locate(_PLACE.sub("", path)) for folder in folders)
        return next((place for place in places if place in tree.files), "")

    path, package = located(settings.rules), _package("checkstyle")
    if not path and posixpath.basename(settings.rules) not in _BUILT_IN_RULES:
        return
    properties = {"config_loc": posixpath.join(WORK, posixpath.dirname(path)), **settings.properties}
    rules = tree.text(path) if path else ""
    if suppressions := located(settings.suppressions):
        # Maven's plugin applies them whether or not the rules name them.
        properties["checkstyle.suppressions.file"] = suppressions
        file = f'<property name="file" value={quoteattr(suppressions)}/>'
        others = rules.rpartition("</module>")[0]
        rules = f'{others}<module name="SuppressionFilter">{file}</module></module>'
    lines = [
        f"printf %s {shlex.quote(rules)} >/tmp/rules.xml",
        f"printf '%s\\n' {shlex.join(map('='.join, properties.items()))} >/tmp/rules.properties",
        f"{package.name} -f xml -p /tmp/rules.properties "
        f'-c {"/tmp/rules.xml" if path else "/" + posixpath.basename(settings.rules)} "$@" >/tmp/found.xml',
        # Its exit code counts the errors, and so could pass for a signal's.
        "grep -q '</checkstyle>' /tmp/found.xml && cat /tmp/found.xml",
    ]
    yield Linter(
        name=package.name,
        kind="lint",
        folder="",
        covers=_is_source,
        command="\n".join(lines),
        read=partial(_read_checkstyle, settings.lowest),
        package=package,
    )


def _read_checkstyle(lowest: str, output: str) -> Iterator[LintFinding]:
    try:
        report = ElementTree.fromstring(output[output.index("<?xml") :])
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    counted = _SEVERITIES[: _SEVERITIES.index(lowest) + 1]
    for file in report.iter("file"):
        for each in (each for each in file.iter("error") if each.get("severity") in counted):
            rule = each.attrib["source"].rpartition(".")[2].removesuffix("Check")
            line, message = int(each.attrib["line"]), each.attrib["message"]
            yield LintFinding(path=file.attrib["name"], line=line, rule=rule, message=message)


def _package(name: str) -> LinterPackage:
    """It runs on the JDK that came with it, as the project's may be too old."""
    package = LinterPackage(name, conda=(name,))
    variables = f"CONDA_PREFIX={package.folder} JAVA_HOME={package.folder}/lib/jvm"
    return replace(package, launcher=f'#!/bin/sh\n{variables} exec {package.program} "$@"\n')


def _is_source(path: str) -> bool:
    return path.endswith(".java") and not re.search(r"(^|/)src/[^/]+/resources/", path)
