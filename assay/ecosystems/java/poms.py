"""Reading pom.xml files."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from assay.history import Snapshot

NOISE = (
    *("name", "description", "url", "inceptionYear", "organization", "licenses", "developers"),
    *("contributors", "mailingLists", "scm", "issueManagement", "ciManagement", "distributionManagement"),
    "reporting",
)
NOISY_PROPERTIES = ("project.build.outputTimestamp",)


def parse(text: str) -> Element:
    """Without namespaces. What is not XML gives an empty project, and Maven will say what is wrong."""
    try:
        project = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError):
        return Element("project", unreadable=text)
    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
    return project


def reactor(snapshot: Snapshot, root: str) -> dict[str, tuple[str, ...]]:
    """The folders of the modules that a pom gathers, each with the profiles that bring it in."""
    found: dict[str, tuple[str, ...]] = {root: ()}
    waiting = [root]
    while waiting:
        home = snapshot.within(folder := waiting.pop())
        project = parse(home.text("pom.xml"))
        for owner in (project, *project.findall("profiles/profile")):
            profile = () if owner is project else (owner.findtext("id", "").strip(),)
            for module in owner.findall("modules/module"):
                child = home.locate((module.text or "").strip().removesuffix("pom.xml"))
                if child not in found and posixpath.join(child, "pom.xml") in snapshot.files:
                    found[child] = (*found[folder], *profile)
                    waiting.append(child)
    return found


def essence(poms: Mapping[str, str]) -> dict[str, str]:
    """The poms without what cannot change a dependency, so that a release needs no new lock."""
    projects = {path: parse(text) for path, text in poms.items()}
    own = {project.findtext("artifactId") for project in projects.values()}
    for project in projects.values():
        _drop(project, NOISE)
        for properties in project.findall("properties"):
            _drop(properties, NOISY_PROPERTIES)
    elements = [element for project in projects.values() for element in project.iter()]
    ours = [e for e in elements if e.find("artifactId") is not None and e.findtext("artifactId") in own]
    borrowed = [
        *(e.findtext("version", "") for e in elements if e.tag in ("dependency", "plugin") and e not in ours),
        *(value.text or "" for e in elements if e.tag == "properties" for value in e),
    ]
    if not any(
        name in text for text in borrowed for name in ("project.", "pom.version") if "version" in text
    ):
        for element in ours:
            _drop(element, ("version",))
    return {
        path: ElementTree.canonicalize(ElementTree.tostring(project, "unicode"), strip_text=True)
        for path, project in projects.items()
    }


def repositories(texts: Iterable[str]) -> list[tuple[str, str]]:
    """Ids and addresses, those of profiles among them."""
    projects = list(map(parse, texts))
    parts = [part for project in projects for part in (*project.findall("profiles/*"), project)]
    known = {each.tag: (each.text or "").strip() for part in parts for each in part.findall("properties/*")}

    def value(repository: Element, tag: str) -> str:
        return re.sub(r"\$\{(.*?)\}", lambda name: known.get(name[1], name[0]), repository.findtext(tag, ""))

    kinds = ("repositories/*", "pluginRepositories/*")
    listed = (each for part in parts for kind in kinds for each in part.findall(kind))
    return [(value(each, "id").strip(), value(each, "url").strip()) for each in listed]


def unconditional(text: str) -> str:
    """A pom without its profiles, which often serve newer JDKs than the project needs."""
    project = parse(text)
    _drop(project, ("profiles",))
    return ElementTree.tostring(project, "unicode")


def _drop(parent: Element, tags: Iterable[str]) -> None:
    parent[:] = [child for child in parent if child.tag not in tags]
