"""Reading from a log what the environment lacks, or why it could not be built."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from assay.records.verdict import Reason

INTERNET = re.compile(
    r"failure in name resolution|Name or service not known|Network is unreachable|Could not resolve host"
    r"|No address associated with hostname|getaddrinfo (failed|ENOTFOUND|EAI_AGAIN)|UnknownHostException"
    r"|dial (tcp|udp):? .*(lookup |network is unreachable)|failed to lookup address|ENETUNREACH"
    r"|Skipped: .*(?i:internet|network|not resolvable|offline|connectivity)"
)
SERVICE = re.compile(
    r"\b(5432|3306|6379|27017|11211|9200|5672|9092)\b.{0,200}((?i:connection refused)|ECONNREFUSED)"
    r"|could not connect to server|connection to server (at|on socket) .* failed|Can't connect to .*MySQL"
    r"|Error while fetching server API version",
    re.S,
)
PROGRAM = re.compile(r"(?:sh: (?:line )?\d+|sh): ([\w.+-]+): (?:command )?not found")


@dataclass(frozen=True)
class Need:
    """Something outside the repository that a test failed for want of."""

    reason: Reason
    what: str  # in words
    module: str | None = None
    kind: str = ""  # such as "artifact", for a policy to choose a cure by


def common_need(message: str) -> Need | None:
    if INTERNET.search(message):
        return Need(Reason.NEEDS_SERVICE, "the internet")
    if SERVICE.search(message):
        return Need(Reason.NEEDS_SERVICE, "a database or another service")
    if program := PROGRAM.search(message):
        return Need(Reason.MISSING_DEPENDENCY, f"the program {program.group(1)}")
    return None


def first_cause(causes: Mapping[str, str], otherwise: str, log: str) -> str:
    """`causes` has words by regular expression, with a {} for each of its groups that they quote."""
    for sign, words in causes.items():
        if found := re.search(sign, log, re.M):
            return words.format(*found.groups())
    return otherwise
