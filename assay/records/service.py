"""A server that runs beside the tests."""

from typing import Literal

from assay.records.base import Record

ServiceKind = Literal["postgres", "mysql", "mariadb", "redis", "mongodb", "memcached"]


class ServiceRequest(Record):
    """What the tests expect to find."""

    kind: ServiceKind
    version: str = ""  # as it was named; a lock's packages say which one it got
    port: int = 0  # 0 for the kind's usual one
    hosts: tuple[str, ...] = ()  # its names besides localhost
    user: str = ""
    password: str = ""
    root_password: str = ""  # MySQL's and MariaDB's
    databases: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # for the server's command line
    extensions: tuple[str, ...] = ()  # PostgreSQL's, as conda-forge names them
    start: bool = True  # false for tests that start their own, and need only its programs
