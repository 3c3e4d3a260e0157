"""Signs, in any language, that a test failed for want of a service or a program."""

import re

from assay.ecosystems.protocol import Need
from assay.records.verdict import Reason

INTERNET = re.compile(
    r"failure in name resolution|Name or service not known|Network is unreachable|Could not resolve host"
    r"|No address associated with hostname|getaddrinfo (failed|ENOTFOUND|EAI_AGAIN)|UnknownHostException"
    r"|Skipped: .*(?i:internet|network|not resolvable|offline|connectivity)"
)
SERVICE = re.compile(
    r"\b(5432|3306|6379|27017|11211|9200|5672|9092)\b.{0,200}(Connection refused|ECONNREFUSED)"
    r"|could not connect to server|connection to server (at|on socket) .* failed|Can't connect to .*MySQL"
    r"|Error while fetching server API version",
    re.S,
)
PROGRAM = re.compile(r"(?:sh: (?:line )?\d+|sh): ([\w.+-]+): (?:command )?not found")


def common_need(message: str) -> Need | None:
    if INTERNET.search(message):
        return Need(Reason.NEEDS_SERVICE, "the internet")
    if SERVICE.search(message):
        return Need(Reason.NEEDS_SERVICE, "a database or another service")
    if program := PROGRAM.search(message):
        return Need(Reason.MISSING_DEPENDENCY, f"the program {program.group(1)}")
    return None
