"""Gradle's properties and init scripts.

Only a build's own code knows which property is the login of which repository. So a build gets stand-ins for
their values, and the relay puts the values back in the headers of requests to repositories.
"""

import os
import re
from pathlib import Path

from assay.environments.clients.properties import is_plain, no_proxy, proxy_url
from assay.environments.settings import NetworkSettings, found, reading
from assay.sandbox.network.addresses import URL, Place

PREFIX = "ORG_GRADLE_PROJECT_"
PROPERTY = re.compile(r"^[ \t]*([^\s#!=:][^\s=:]*)[ \t]*[=: \t][ \t]*(.*)$", re.M)
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
STRING = r"""(?P<quote>['"]{3}|['"])(?P<text>(?:\\.|[^\\])*?)(?P=quote)"""
COMMENT_OR_STRING = re.compile(rf"//[^\n]*|/\*.*?\*/|{STRING}", re.S)
# What a string is given to: `name = `, `name `, `name(`, `name: `, or `?: ` for a default.
RECEIVER = re.compile(r"(?P<name>[\w.]*)['\"\]]*\s*(?P<how>(?<![=!])=|\?:|[(:]|)\s*\Z")
GRADLE_WORDS = re.compile(r"classpath|plugin|from|(in|ex)clude\w*|println|name")
VARIABLE = re.compile(r"""(?:getenv|environmentVariable|System\.env)(?:\(\))?(?:\.|[(\[]\s*['"])(\w+)""")


def read(settings: NetworkSettings) -> None:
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
    return value if is_plain(name, value) else settings.stand_in(value)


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
            proxies.setdefault(scheme, proxy_url(host, port or "80", user, password))
            proxies.setdefault("no", no_proxy(direct))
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
