"""Reading from tests' messages which server they lack, or what they lack of it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from assay.ecosystems.ci_setup import SetUp
from assay.records.service import ServiceKind, ServiceRequest
from assay.services.kinds import SERVERS, port_of
from assay.services.requests import merged

LONGEST_LINE = 1000
ABSENT = re.compile(
    r"refused|ECONNREFUSED|(could ?n[o']t|can('t| ?not)|unable to|failed to) (connect|translate host|reach)"
    r"|connection .*failed|connect call failed|ServerSelection|ENOTFOUND|EAI_AGAIN|UnknownHost|no such host"
    r"|name resolution|service not known|not (available|running|reachable|set|configured)"
    r"|un(available|reachable|set)|\b(skip\w*|needs?|requires?|required|no running)\b",
    re.I,
)
NO_PROGRAM = re.compile(r"not found|no such file|ENOENT|not installed|could ?n[o']t find", re.I)
NO_MODULE = re.compile(r"No module named|Cannot find (module|package)|could not import|ImportError")
NO_POSTGRES_ACCOUNT = re.compile(r'\b(role|database) "([\w.-]{1,63})" does not exist')
NO_MYSQL_DATABASE = re.compile(r"Unknown (database) '([\w.-]{1,64})'")
NO_ACCOUNT = {"postgres": NO_POSTGRES_ACCOUNT, "mysql": NO_MYSQL_DATABASE, "mariadb": NO_MYSQL_DATABASE}


def called_for(current: SetUp, declared: Iterable[SetUp], text: str) -> SetUp | None:
    """A set-up with what the text says is absent: one that the project declares, or else our own guess."""
    if repaired := _with_missing_account(current, text):
        return repaired
    lines, had = _lines(text, ABSENT), {request.kind for request in current.services}
    for set_up in declared:
        added = [request for request in set_up.services if request.kind not in had]
        if added and any(name in lines for name, value in set_up.variables.items() if "://" in value):
            return set_up
        if any(_is_named(request, lines) or _lacks_program(request.kind, text) for request in added):
            return set_up
    usual = [ServiceRequest(kind=kind) for kind in SERVERS if kind not in had]
    guesses = [each.model_copy(update={"start": False}) for each in usual if _lacks_program(each.kind, text)]
    guesses += (each for each in usual if _is_named(each, lines))
    started = (
        each.model_copy(update={"start": each.start or _is_named(each, lines)}) for each in current.services
    )
    services = merged((*started, *guesses))
    return replace(current, services=services) if services != current.services else None


def starts_a_server(commands: Iterable[str]) -> bool:
    """One of ours would take its port."""
    programs = "|".join(server.own_start for server in SERVERS.values())
    return any(re.search(rf"\b({programs})\b", command) for command in commands)


def _with_missing_account(set_up: SetUp, text: str) -> SetUp | None:
    """With the database or the user that a server was asked for in vain, as a README may say to make it."""
    services = tuple(_with_account(request, text) for request in set_up.services)
    return replace(set_up, services=services) if services != set_up.services else None


def _with_account(request: ServiceRequest, text: str) -> ServiceRequest:
    found = NO_ACCOUNT[request.kind].search(text) if request.kind in NO_ACCOUNT else None
    if found is None:
        return request
    if found[1] == "role":
        return request.model_copy(update={"user": request.user or found[2]})
    had = request.databases or filter(None, [request.user])
    return request.model_copy(update={"databases": tuple(dict.fromkeys((*had, found[2])))})


def _is_named(request: ServiceRequest, lines: str) -> bool:
    addresses = (str(port_of(request)), *map(re.escape, request.hosts))
    return bool(re.search(rf"{SERVERS[request.kind].words}|\b({'|'.join(addresses)})\b", lines, re.I))


def _lacks_program(kind: ServiceKind, text: str) -> bool:
    return bool(re.search(rf"\b({SERVERS[kind].own_start})\b", _lines(text, NO_PROGRAM)))


def _lines(text: str, sign: re.Pattern[str]) -> str:
    """A client library that is missing has the server's name too."""
    lines = (line[:LONGEST_LINE] for line in text.splitlines())
    return "\n".join(line for line in lines if sign.search(line) and not NO_MODULE.search(line))
