"""Each kind of server: where it comes from, and how a log shows that it is wanted."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.records.service import ServiceKind, ServiceRequest

MYSQL_SOCKET = "/tmp/mysql-{port}.sock"


@dataclass(frozen=True, kw_only=True)
class ServerKind:
    port: int
    script: str  # under inside/
    conda: tuple[str, ...] = ()  # the first is the server; all get its version
    debian: tuple[str, ...] = ()  # for those that conda-forge does not have
    series_parts: int = 1  # how many parts of a version name a release series
    programs: str  # shell patterns for those that go on the PATH
    own_start: str  # a regular expression for the programs with which tests start one themselves
    words: str  # a regular expression for what its clients and their errors call it
    # So that a client with no address finds it. `{port}` is filled in.
    variables: Mapping[str, str] = field(default_factory=dict)


_MYSQL_VARIABLES = {"MYSQL_UNIX_PORT": MYSQL_SOCKET, "MYSQL_TCP_PORT": "{port}"}
SERVERS: dict[ServiceKind, ServerKind] = {
    "postgres": ServerKind(
        port=5432,
        script="postgres.sh",
        conda=("postgresql",),
        programs="postgres psql initdb pg* create* drop* vacuumdb reindexdb",
        own_start="pg_ctl|initdb",
        words=r"postgres|psycopg|asyncpg|\bpg(sql|x|8000)?\b",
        variables={"PGHOST": "/tmp", "PGPORT": "{port}"},
    ),
    "mysql": ServerKind(
        port=3306,
        script="mysql.sh",
        conda=("mysql-server", "mysql-client"),
        series_parts=2,
        programs="mysql*",
        own_start="mysqld",
        words="mysql",
        variables=_MYSQL_VARIABLES,
    ),
    "mariadb": ServerKind(
        port=3306,
        script="mariadb.sh",
        debian=("mariadb-server-core", "mariadb-client-core", "mariadb-client"),
        programs="mysql* mariadb*",
        own_start="mariadbd",
        words="mariadb",
        variables=_MYSQL_VARIABLES,
    ),
    "redis": ServerKind(
        port=6379,
        script="redis.sh",
        conda=("redis-server",),
        programs="redis-*",
        own_start="redis-server",
        words="redis|valkey",
    ),
    "mongodb": ServerKind(
        port=27017,
        script="mongodb.sh",
        conda=("mongodb",),
        programs="mongo*",
        own_start="mongod",
        words="mongo",
    ),
    "memcached": ServerKind(
        port=11211,
        script="memcached.sh",
        debian=("memcached",),
        programs="memcached",
        own_start="memcached",
        words="memcache",
    ),
}


def port_of(request: ServiceRequest) -> int:
    return request.port or SERVERS[request.kind].port
