"""The files that make a server's users and databases, in its own language."""

import struct
from collections.abc import Mapping

from assay.records.service import ServiceRequest
from assay.services.kinds import port_of

# A client that is given no name uses the sandbox's user's. Tests may have a CI machine's written into them.
MACHINE_USERS = ("assay", "runner", "travis")
OP_MSG = 2013


def account_files(request: ServiceRequest) -> dict[str, bytes]:
    match request.kind:
        case "postgres":
            return {"accounts.sql": _script(_postgres(request))}
        case "mysql" | "mariadb":
            return {"accounts.sql": _script(_mysql(request))}
        case "mongodb":
            return {f"{name}.message": _message(command) for name, command in _mongodb(request).items()}
    return {}


def _postgres(request: ServiceRequest) -> list[str]:
    owner = request.user or "postgres"
    users = dict.fromkeys((*MACHINE_USERS, owner))
    # The official image names the database after the user, unless it is told another name.
    databases = dict.fromkeys(("assay", *(request.databases or (owner,))))
    there = ("postgres", "template0", "template1")
    return [
        *(f"CREATE ROLE {_quoted(user)} SUPERUSER LOGIN" for user in users if user != "postgres"),
        *(
            f"CREATE DATABASE {_quoted(name)} OWNER {_quoted(owner)}"
            for name in databases
            if name not in there
        ),
    ]


def _mysql(request: ServiceRequest) -> list[str]:
    passwords = dict.fromkeys(MACHINE_USERS, "") | {"root": request.root_password}
    if request.user:
        passwords[request.user] = request.password
    statements = ["SET SESSION sql_mode = 'NO_BACKSLASH_ESCAPES'"]
    statements += (f"CREATE DATABASE IF NOT EXISTS {_quoted(name, '`')}" for name in request.databases)
    for user, password in passwords.items():
        for host in ("%", "localhost"):
            account, secret = f"{_quoted(user, '`')}@`{host}`", _quoted(password, "'")
            statements += [
                f"CREATE USER IF NOT EXISTS {account}",
                f"ALTER USER {account} IDENTIFIED BY {secret}",
                f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION",  # frameworks make databases of their own
            ]
    return statements


def _mongodb(request: ServiceRequest) -> dict[str, Mapping[str, object]]:
    commands: dict[str, Mapping[str, object]] = {"hello": {"isMaster": 1, "$db": "admin"}}
    if "--replSet" in request.options[:-1]:
        name = request.options[request.options.index("--replSet") + 1]
        members = [{"_id": 0, "host": f"localhost:{port_of(request)}"}]
        commands["initiate"] = {"replSetInitiate": {"_id": name, "members": members}, "$db": "admin"}
    if request.user and request.password:
        # A login is looked for in the database that the client names.
        for number, database in enumerate(dict.fromkeys(("admin", *request.databases))):
            commands[f"user-{number}"] = {
                "createUser": request.user,
                "pwd": request.password,
                "roles": [{"role": "root", "db": "admin"}],
                "$db": database,
            }
    return commands


def _quoted(text: str, mark: str = '"') -> str:
    return f"{mark}{text.replace(mark, mark * 2)}{mark}"


def _script(statements: list[str]) -> bytes:
    return "".join(f"{statement};\n" for statement in statements).encode(errors="replace")


def _message(command: Mapping[str, object]) -> bytes:
    """MongoDB's OP_MSG: a header, no flags, and one section that is the command."""
    body = struct.pack("<Ib", 0, 0) + _bson(command)
    return struct.pack("<4i", 16 + len(body), 1, 0, OP_MSG) + body


def _bson(document: Mapping[str, object]) -> bytes:
    fields = b""
    for name, value in document.items():
        match value:
            case int():
                tag, content = b"\x10", struct.pack("<i", value)
            case str():
                text = value.encode(errors="replace") + b"\0"
                tag, content = b"\x02", struct.pack("<i", len(text)) + text
            case list():
                tag, content = b"\x04", _bson({str(index): item for index, item in enumerate(value)})
            case dict():
                tag, content = b"\x03", _bson(value)
        fields += tag + name.encode() + b"\0" + content
    return struct.pack("<i", len(fields) + 5) + fields + b"\0"
