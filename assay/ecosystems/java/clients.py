"""The user's settings for Maven and Gradle, written afresh without their logins and proxies.

Only a Gradle build's own code knows which property is the login of which repository. So a build gets
stand-ins for their values, and the relay puts the values back in the headers of requests to repositories.
"""

import os
import re
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from assay.ecosystems.network_settings import Login, NetworkSettings, found, reading
from assay.sandbox.network.addresses import URL, Place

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

PREFIX = "ORG_GRADLE_PROJECT_"
PROPERTY = re.compile(r"^[ \t]*([^\s#!=:][^\s=:]*)[ \t]*[=: \t][ \t]*(.*)$", re.M)
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
STRING = r"""(?P<quote>['"]{3}|['"])(?P<text>(?:\\.|[^\\])*?)(?P=quote)"""
COMMENT_OR_STRING = re.compile(rf"//[^\n]*|/\*.*?\*/|{STRING}", re.S)
# What a string is given to: `name = `, `name `, `name(`, `name: `, or `?: ` for a default.
RECEIVER = re.compile(r"(?P<name>[\w.]*)['\"\]]*\s*(?P<how>(?<![=!])=|\?:|[(:]|)\s*\Z")
GRADLE_WORDS = re.compile(r"classpath|plugin|from|(in|ex)clude\w*|println|name")
VARIABLE = re.compile(r"""(?:getenv|environmentVariable|System\.env)(?:\(\))?(?:\.|[(\[]\s*['"])(\w+)""")

PLAIN_VALUE = re.compile(r"|true|false|\d{1,3}|\d+(\.\d+)+([.-][A-Za-z]+\d*)?")
PLAIN_NAME = re.compile(
    r"(host|version|repo|repository|repo_?key|name|id|group|env|profile|encoding|port|protocols)$", re.I
)
SECRET_NAME = re.compile(
    r"user|pass|pwd|token|secret|auth|credential|sign|access|client|(?<!repo)(?<!repo_)key", re.I
)


def read_maven(settings: NetworkSettings) -> None:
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
        url = _proxy_url(host, port or "8080", user, password)
        settings.proxies["java"] = {"http": url, "https": url, "no": _no_proxy(value(proxy, "nonProxyHosts"))}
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
            elif not _is_plain(each.tag, text):
                properties.remove(each)
    settings.named_logins |= {("java", name): each for name, each in logins.items() if name not in placed}
    return ElementTree.tostring(root, "unicode").encode()


def _prune(root: Element) -> None:
    root.attrib.clear()
    for element in list(root.iter()):
        if element.tag in KEPT:
            element[:] = [child for child in element if child.tag in KEPT[element.tag]]


def read_gradle(settings: NetworkSettings) -> None:
    home = Path(os.environ.get("GRADLE_USER_HOME") or "~/.gradle").expanduser()
    for path in found(str(home / "gradle.properties")):
        with reading(path) as text:
            settings.files["gradle/gradle.properties"] = _properties(settings, text).encode()
    names = [name for name in os.environ if name.startswith(PREFIX)]
    for pattern in ("init.gradle", "init.gradle.kts", "init.d/*.gradle", "init.d/*.gradle.kts"):
        for path in sorted(home.glob(pattern)):
            with reading(path) as text:
                settings.files[f"gradle/{path.relative_to(home)}"] = _script(settings, text).encode()
                names += VARIABLE.findall(text)
    for name in names:
        if name in os.environ and name not in ("HOME", "PATH", "USER", "JAVA_HOME", "GRADLE_USER_HOME"):
            settings.variables[name] = _shown(settings, name.removeprefix(PREFIX), os.environ[name])


def _shown(settings: NetworkSettings, name: str, value: str) -> str:
    if URL.fullmatch(value):
        return _server(settings, value)
    return value if _is_plain(name, value) else settings.stand_in(value)


def _server(settings: NetworkSettings, url: str) -> str:
    if place := Place.of(url):
        settings.gradle_servers.add(place.origin)
    return settings.file_server(url)


def _properties(settings: NetworkSettings, text: str) -> str:
    pairs = PROPERTY.findall(re.sub(r"(?<!\\)\\\n\s*", "", text))
    chosen = {name: ESCAPE.sub(lambda e: e[2] or chr(int(e[1], 16)), value) for name, value in pairs}
    for scheme in ("http", "https"):
        host, port, user, password = (
            chosen.pop(f"systemProp.{scheme}.proxy{key}", "") for key in ("Host", "Port", "User", "Password")
        )
        direct = chosen.pop(f"systemProp.{scheme}.nonProxyHosts", "")
        if host:
            proxies = settings.proxies.setdefault("java", {})
            proxies.setdefault(scheme, _proxy_url(host, port or "80", user, password))
            proxies.setdefault("no", _no_proxy(direct))
    # Gradle's and the JVM's own settings speak of this machine.
    own = ("org.gradle.", "kotlin.", "systemProp.java", "systemProp.jdk.", "systemProp.socks")
    shown = {
        name: _shown(settings, name, value) for name, value in chosen.items() if not name.startswith(own)
    }
    return "".join(f"{name}={value}\n" for name, value in shown.items())


def _script(settings: NetworkSettings, text: str) -> str:
    """Without comments, and with a stand-in for each string that is assigned or given to a setter."""

    def replacement(token: re.Match[str]) -> str:
        if not token["quote"]:
            return " "
        value, quote = token["text"], token["quote"]
        receiver = RECEIVER.search(text[max(0, token.start() - 80) : token.start()])
        name, how = (receiver["name"].rpartition(".")[2], receiver["how"]) if receiver else ("", "")
        is_setter = re.search(r"(?i)user(name)?$|password|token|^(set)?value$|secret", name)
        is_assigned = how in ("=", "?:") and not GRADLE_WORDS.fullmatch(name)
        is_computed = quote.startswith('"') and "$" in value
        if URL.match(value):
            value = _server(settings, value)
        elif (is_setter or is_assigned) and not is_computed:
            value = _shown(settings, name, ESCAPE.sub(lambda e: e[2] or chr(int(e[1], 16)), value))
        return f"{quote}{value}{quote}"

    return COMMENT_OR_STRING.sub(replacement, text)


def _is_plain(name: str, value: str) -> bool:
    """Properties go by any name, so one counts as a secret unless it is plainly none."""
    return not SECRET_NAME.search(name) and bool(PLAIN_VALUE.fullmatch(value) or PLAIN_NAME.search(name))


def _proxy_url(host: str, port: str, user: str, password: str) -> str:
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    return f"http://{login}{host}:{port}"


def _no_proxy(non_proxy_hosts: str) -> str:
    return ",".join(host.strip().lstrip("*") for host in re.split(r"[|,]", non_proxy_hosts))
