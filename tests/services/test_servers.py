"""Each real server, in real checks, on both sandboxes."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from assay.ecosystems.base import Failure
from assay.history import ObjectStore
from assay.records.lock import Lock
from assay.records.sandbox import Limits
from assay.records.service import ServiceRequest
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import Reason
from assay.sandbox import open_sandbox
from assay.services.locking import installed_version
from assay.services.running import STARTING, ServiceError
from assay.toolchains import host_platform
from assay.workers import WorkerContext

LIMITS = Limits(seconds=600, memory_mb=512, cpus=1, processes=64, disk_mb=1024, output_mb=4)
LOGIN = {"user": "sh'op", "password": "pa\\ss'\"", "databases": ("or`ders",)}
SQL = "create table marks (mark text); insert into marks values ('$MARK')"
MYSQL = 'mysql --no-defaults -h store -P "$PORT" -u "$NAME" -p"$PASSWORD" -N "$DATABASE"'
PSQL = 'psql -h store -p "$PORT" -U "$NAME" -At "$DATABASE"'
MONGO = 'mongo --quiet --host store --port "$PORT" -u "$NAME" -p "$PASSWORD" orders --eval'
MEMCACHED = """bash -c 'exec 5<>/dev/tcp/store/$PORT; printf "$0\\r\\nquit\\r\\n" >&5; cat <&5'"""
# What is asked for, the version that it gives, and a client's commands to add a mark and to list the marks.
SERVERS = {
    "postgres": (
        {"version": "16", **LOGIN},
        "16.",
        f'{PSQL} -qc "{SQL}"',
        f"{PSQL} -c 'select * from marks'",
    ),
    "redis": (
        {"version": "7", "password": LOGIN["password"]},
        "7.",
        'redis-cli -h store -p "$PORT" -a "$PASSWORD" rpush marks "$MARK"',
        'redis-cli -h store -p "$PORT" -a "$PASSWORD" lrange marks 0 -1',
    ),
    "mysql": (
        {"version": "5.7", **LOGIN},
        "8.0.",
        f'{MYSQL} -e "{SQL}"',
        f"{MYSQL} -e 'select * from marks'",
    ),
    "mariadb": (LOGIN, "10.11.", f'{MYSQL} -e "{SQL}"', f"{MYSQL} -e 'select * from marks'"),
    "mongodb": (
        {**LOGIN, "version": "5", "databases": ("orders",), "options": ("--replSet", "set")},
        "5.",
        f"{MONGO} \"db.marks.insertOne({{mark: '$MARK'}}).acknowledged\"",
        f"{MONGO} \"db.marks.distinct('mark').join()\"",
    ),
    "memcached": (
        {},
        "1.6.",
        f'{MEMCACHED} "add marks 0 0 0\\r\\n\\r\\nappend marks 0 0 6\\r\\n$MARK"',
        f"{MEMCACHED} 'get marks'",
    ),
}
IN_CI = [("postgres", "bwrap"), ("redis", "bwrap")]
CASES = [
    pytest.param(kind, box, marks=pytest.mark.extended if (kind, box) in IN_CI else pytest.mark.slow)
    for kind in SERVERS
    for box in ("bwrap", "docker")
]


@contextlib.contextmanager
def checking(cache, folder, box, request):
    """Gives the locked service, its environment, and a way to run a command as a check there."""
    store = ObjectStore(folder)
    with open_sandbox(cache, box) as sandbox:
        context = WorkerContext(cache, sandbox, store)
        service = context.environments.servers.lock(request, date(2025, 6, 1))
        assert not isinstance(service, Failure), service
        lock = Lock(ecosystem="custom", platform=host_platform(), services=(service,))
        environment = context.environments.build(Lock.from_json(lock.to_json(), "the lock"))

        def check(command, limits=LIMITS, **variables):
            plan = CheckPlan(
                environment=lock.key,
                test_tree=store.empty_tree,
                protected=Protected(paths=()),
                selection=(),
                command=command,
                report_format="junit",
                variables=variables,
                limits=limits,
            )
            return context.checker.check(plan, environment, store.empty_tree)

        yield service, environment, check


@pytest.mark.parametrize(("kind", "box"), CASES)
def test_each_check_has_a_fresh_server_of_its_own(kind, box, cache, tmp_path, request):
    if box == "docker":
        request.getfixturevalue("docker_engine")
    fields, version, write, read = SERVERS[kind]
    # Our own listener has the port on the host, so no server can have listened there.
    with socket.create_server(("127.0.0.1", 0)) as outside:
        port = outside.getsockname()[1]
        wanted = ServiceRequest(kind=kind, hosts=("store",), port=port, **fields)
        login = {"NAME": wanted.user, "PASSWORD": wanted.password, "DATABASE": "".join(wanted.databases)}
        with checking(cache, tmp_path, box, wanted) as (service, environment, check):
            assert not isinstance(environment, Failure), environment
            assert installed_version(service).startswith(version)

            def marked(mark, pause=3):
                command = f"{write} >/dev/null && sleep {pause} && {read}"
                checked = check(command, MARK=mark, PORT=str(port), **login)
                assert checked.exit_code == 0, checked.log
                return [each for each in ("mark-a", "mark-b", "mark-c") if each in checked.log]

            with ThreadPoolExecutor() as pool:
                assert list(pool.map(marked, ("mark-a", "mark-b"))) == [["mark-a"], ["mark-b"]]
            assert marked("mark-c", pause=0) == ["mark-c"]


@pytest.mark.extended
def test_a_server_that_does_not_start_is_our_failure_with_its_log(cache, tmp_path):
    wanted = ServiceRequest(kind="redis", version="7", options=("--databases", "many"))
    with checking(cache, tmp_path, "bwrap", wanted) as (_, failure, _):
        assert (failure.reason, failure.detail) == (
            Reason.SERVICE_FAILED,
            "redis: the server ended as it started",
        )
        assert "databases" in failure.log


@pytest.mark.extended
def test_only_a_start_that_really_failed_raises(cache, tmp_path):
    with checking(cache, tmp_path, "bwrap", ServiceRequest(kind="postgres", version="16")) as (_, _, check):
        feigned = check(f"echo {STARTING}; echo 'postgres: the server ended as it started'; exit 1")
        assert feigned.exit_code == 1
        with pytest.raises(ServiceError, match="disk ceiling"):
            check("true", LIMITS.model_copy(update={"disk_mb": 4}))


@pytest.mark.extended
def test_tests_can_start_a_server_themselves(cache, tmp_path):
    with checking(cache, tmp_path, "bwrap", ServiceRequest(kind="redis", version="7", start=False)) as (
        *_,
        check,
    ):
        own = "redis-server --daemonize yes && until redis-cli ping; do sleep 0.1; done"
        checked = check(f"! redis-cli ping && {own} && command -v redis-server")
        assert checked.exit_code == 0, checked.log
        assert "/opt/assay/" in checked.log.splitlines()[-1]
