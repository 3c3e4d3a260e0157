"""Maven's settings.xml, written afresh without its servers and proxies."""

import os
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from assay.environments.clients.properties import is_plain, no_proxy, proxy_url
from assay.environments.settings import Login, NetworkSettings, found, reading
from assay.sandbox.network.addresses import URL

REPOSITORY = ("id", "url", "layout", "releases", "snapshots")
POLICY = ("enabled", "updatePolicy", "checksumPolicy")
KEPT = {
    "settings": ("mirrors", "profiles", "activeProfiles", "pluginGroups"),
    "mirrors": ("mirror",),
    "mirror": ("id", "url", "mirrorOf", "layout", "mirrorOfLayouts", "blocked"),
    "profiles": ("profile",),
    "profile": ("id", "activation", "properties", "repositories", "pluginRepositories"),
    "repositories": ("repository",),
    "pluginRepositories": ("pluginRepository",),
    **dict.fromkeys(("repository", "pluginRepository"), REPOSITORY),
    **dict.fromkeys(("releases", "snapshots"), POLICY),
}


def read(settings: NetworkSettings) -> None:
    for path in found("~/.m2/settings.xml"):
        with reading(path, ElementTree.ParseError) as text:
            root = ElementTree.fromstring(text.lstrip())
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2]
                element.text, element.tail = (element.text or "").strip(), None
            settings.files["maven-settings.xml"] = _without_secrets(settings, root)


def _without_secrets(settings: NetworkSettings, root: Element) -> bytes:
    known = {each.tag: each.text or "" for each in root.iterfind("profiles/profile/properties/*")}
    known |= {f"env.{name}": value for name, value in os.environ.items()}

    def value(parent: Element, path: str) -> str:
        return re.sub(r"\$\{([^}]+)\}", lambda name: known.get(name[1], name[0]), parent.findtext(path, ""))

    def login(server: Element) -> Login:
        user, password = value(server, "username"), value(server, "password")
        headers = dict(settings.basic(user, password)) if user or password else {}
        for header in server.iterfind("configuration/httpHeaders/*"):
            headers |= settings.header("", value(header, "value"), value(header, "name"))
        return headers

    logins = {value(server, "id"): login(server) for server in root.iterfind("servers/server")}
    for proxy in [each for each in root.iterfind("proxies/proxy") if value(each, "active") != "false"][:1]:
        host, port, user, password = (value(proxy, key) for key in ("host", "port", "username", "password"))
        url = proxy_url(host, port or "8080", user, password)
        settings.proxies["java"] = {"http": url, "https": url, "no": no_proxy(value(proxy, "nonProxyHosts"))}
    _prune(root)
    placed = set()
    for parent in root.iterfind(".//url/.."):
        placed.add(name := value(parent, "id"))
        parent.findall("url")[0].text = settings.index(value(parent, "url"), logins.get(name))
    for properties in root.iterfind("profiles/profile/properties"):
        for each in list(properties):
            text = value(each, ".")
            if URL.fullmatch(text):
                each.text = settings.file_server(text)
            elif not is_plain(each.tag, text):
                properties.remove(each)
    settings.named_logins |= {("java", name): each for name, each in logins.items() if name not in placed}
    return ElementTree.tostring(root, "unicode").encode()


def _prune(root: Element) -> None:
    root.attrib.clear()
    for element in list(root.iter()):
        if element.tag in KEPT:
            element[:] = [child for child in element if child.tag in KEPT[element.tag]]
