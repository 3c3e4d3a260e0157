"""Maven's and Gradle's properties go by any name, so one counts as a secret unless it is plainly none."""

import re
from urllib.parse import quote

PLAIN_VALUE = re.compile(r"|true|false|\d{1,3}|\d+(\.\d+)+([.-][A-Za-z]+\d*)?")
PLAIN_NAME = re.compile(
    r"(host|version|repo|repository|repo_?key|name|id|group|env|profile|encoding|port|protocols)$", re.I
)
SECRET_NAME = re.compile(
    r"user|pass|pwd|token|secret|auth|credential|sign|access|client|(?<!repo)(?<!repo_)key", re.I
)


def is_plain(name: str, value: str) -> bool:
    return not SECRET_NAME.search(name) and bool(PLAIN_VALUE.fullmatch(value) or PLAIN_NAME.search(name))


def proxy_url(host: str, port: str, user: str, password: str) -> str:
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    return f"http://{login}{host}:{port}"


def no_proxy(non_proxy_hosts: str) -> str:
    return ",".join(host.strip().lstrip("*") for host in re.split(r"[|,]", non_proxy_hosts))
