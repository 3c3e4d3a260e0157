"""Which servers are read from CI, compose files, settings and messages. Nothing is run here."""

from textwrap import dedent

import pytest

from assay.config import MiningConfig
from assay.config.file import ConfigFile
from assay.ecosystems.ci_setup import SetUp
from assay.errors import InputError
from assay.history import Entry, ObjectStore, Snapshot
from assay.records.lock import Lock, LockedService
from assay.records.service import ServiceRequest
from assay.services.declared import configured, declared
from assay.services.signs import called_for, starts_a_server

WORKFLOW = ".github/workflows/ci.yml"
SERVICES_BLOCK = """
    jobs:
      test:
        runs-on: ubuntu-latest
        {container}
        services:
          db:
            image: pgvector/pgvector:pg16
            env: {{POSTGRES_USER: shop, POSTGRES_PASSWORD: pw, POSTGRES_DB: orders}}
            ports: ["5544:5432"]
          search: {{image: "elasticsearch:8"}}
          "no host": {{image: "redis:7-alpine", env: {{REDIS_PASSWORD: unused}}}}
        steps:
          - run: echo 'create schema a' | sudo -u postgres psql
          - run: pytest unit
          - run: pytest integration
            env: {{DATABASE_URL: "postgres://shop:pw@db/orders", SLOW: 1}}
"""
COMPOSE = """
    services:
      web: {build: ., environment: {DATABASE_URL: "mysql://shop:pw@db:3306/orders"}}
      db:
        image: mysql:8.0
        command: --default-authentication-plugin=mysql_native_password --ssl-ca=/certs/ca.pem
        environment: {MYSQL_USER: shop, MYSQL_PASSWORD: pw, MYSQL_ROOT_PASSWORD: top, MYSQL_DATABASE: orders}
        ports: ["3307:3306"]
        volumes: ["./sql:/docker-entrypoint-initdb.d:ro"]
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    store = ObjectStore(tmp_path_factory.mktemp("store"))

    def build(files, project=""):
        entries = {path: Entry("100644", store.write(dedent(text).encode())) for path, text in files.items()}
        return declared(Snapshot(store, store.edit(store.empty_tree, entries), project))

    return build


def steps(*lines):
    listed = "".join(f"    - {line}\n" for line in (*lines, "run: pytest"))
    return {WORKFLOW: f"jobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{listed}"}


def settings(text):
    config = ConfigFile.parse(f"[environment]\nservices = {text}".encode(), "assay.toml")
    return config.validate(MiningConfig).environment.services


@pytest.mark.parametrize(("container", "port"), [("", 5544), ("container: python:3.12", 0)])
def test_a_services_block(read, container, port):
    set_up = read({WORKFLOW: SERVICES_BLOCK.format(container=container)}).usual
    login = {"user": "shop", "password": "pw", "databases": ("orders",)}
    assert set_up.services == (
        ServiceRequest(
            kind="postgres", version="16", port=port, hosts=("db",), extensions=("pgvector",), **login
        ),
        ServiceRequest(kind="redis", version="7"),
    )
    assert set_up.variables == {"DATABASE_URL": "postgres://shop:pw@db/orders"}
    (step,) = set_up.steps
    assert "| psql" in step


@pytest.mark.parametrize(
    ("files", "fields"),
    [
        (
            steps(
                "{uses: a/mongodb-action@1, with: {mongodb-version: '6.0', mongodb-replica-set: rs, port: 28000}}"
            ),
            {"kind": "mongodb", "version": "6.0", "port": 28000, "options": ("--replSet", "rs")},
        ),
        (
            steps("run: sudo apt-get install -y postgresql-14 libpq-dev"),
            {"kind": "postgres", "version": "14"},
        ),
        (steps("run: redis-server --port 7000 --daemonize yes"), {"kind": "redis", "port": 7000}),
        (steps("run: sudo /etc/init.d/memcached start"), {"kind": "memcached"}),
        (steps("run: sudo systemctl start mysql.service"), {"kind": "mysql", "root_password": "root"}),
        (
            steps("run: docker run -d -p 6380:6379 redis:6 redis-server --requirepass pw --dir /data"),
            {"kind": "redis", "version": "6", "port": 6380, "options": ("--requirepass", "pw")},
        ),
        ({".travis.yml": "before_script: mysql -e 'create database a'\nscript: pytest"}, {"kind": "mysql"}),
        (
            {".gitlab-ci.yml": "test:\n  image: python:3\n  script: [apt-get install redis-server, pytest]"},
            {"kind": "redis", "start": False},
        ),
        (steps("run: ./src/redis-server &", "run: sudo apt-get install postgresql-client"), None),
    ],
)
def test_the_other_ways_in_which_ci_gets_a_server(read, files, fields):
    usual = read(files).usual
    assert (usual and usual.services) == (fields and (ServiceRequest(**fields),))


def test_a_compose_file_that_no_job_starts_is_only_held_ready(read):
    found = read({"compose.yaml": COMPOSE, "sql/2.sql": "", "sql/1.sql": "", "sql/README": "", **steps()})
    (set_up,) = found.others
    (mysql,) = set_up.services
    assert (found.usual, found.has_own_tests) == (None, False)
    assert (mysql.port, mysql.hosts, mysql.user, mysql.root_password) == (0, ("db",), "shop", "top")
    assert mysql.options == ("--loose-default-authentication-plugin=mysql_native_password",)
    assert [step.split("'")[1] for step in set_up.steps] == [f"mysql orders <sql/{n}.sql" for n in (1, 2)]
    assert called_for(SetUp(), found.others, "Skipped: DATABASE_URL is not set") is set_up
    assert called_for(SetUp(), found.others, "getaddrinfo ENOTFOUND db") is set_up


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ("Error 111 connecting to localhost:6379. Connection refused.", {"kind": "redis"}),
        ("Skipped: MongoDB is not running", {"kind": "mongodb"}),
        ("Can't connect to MySQL server on 'localhost'", {"kind": "mysql"}),
        ("FileNotFoundError: No such file or directory: 'redis-server'", {"kind": "redis", "start": False}),
        ("Skipped: could not import 'redis': No module named 'redis'", None),
        ("redis.get('a') == 1\nconnect to 127.0.0.1:8080: Connection refused", None),
    ],
)
def test_a_server_that_nothing_declares_is_guessed_from_messages(message, fields):
    set_up = called_for(SetUp(), (), message)
    assert (set_up and set_up.services) == (fields and (ServiceRequest(**fields),))


def test_a_server_that_was_only_installed_is_started_when_tests_dial_it():
    idle = SetUp(services=(ServiceRequest(kind="redis", start=False),))
    assert called_for(idle, (), "127.0.0.1:6379: Connection refused").services == (
        ServiceRequest(kind="redis"),
    )


def test_another_projects_servers_do_not_come_first(read):
    found = read({WORKFLOW: SERVICES_BLOCK.format(container=""), "web/package.json": "{}"}, "web")
    assert (found.usual, len(found.others)) == (None, 1)


def test_the_users_own_start_of_a_server_is_noticed():
    assert starts_a_server(["mkdir data", "pg_ctl -D data -w start"])
    assert not starts_a_server(["redis-cli flushall"])


def test_a_missing_database_is_added_once():
    message = 'FATAL:  database "orders" does not exist'
    repaired = called_for(SetUp(services=(ServiceRequest(kind="postgres", user="shop"),)), (), message)
    assert repaired.services[0].databases == ("shop", "orders")
    assert called_for(repaired, (), message) is None


def test_settings_replace_what_was_inferred_and_inherit_what_they_leave_out(read):
    found = read({WORKFLOW: SERVICES_BLOCK.format(container="")})
    postgres, redis = configured(settings('[{kind = "postgres", version = 15}, "redis:6"]'), found).services
    assert (postgres.version, postgres.user, redis.version) == ("15", "shop", "6")
    assert configured(settings('"mongodb"'), found) == SetUp(services=(ServiceRequest(kind="mongodb"),))
    assert configured(settings("[]"), found) == SetUp()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('["kafka"]', "'postgres', 'mysql'"),
        ('["redis:latest"]', "a version in quotes"),
        ('[{kind = "redis", port = 80}]', "1024"),
        ('[{kind = "redis", hosts = ["a b"]}]', "not a host name"),
        ('[{kind = "postgres", database = "a"}]', "Did you mean `databases`"),
    ],
)
def test_a_bad_setting_is_named(text, words):
    with pytest.raises(InputError, match=f"(?s)line 2.*{words}"):
        settings(text)


def test_a_lock_that_gains_a_service_is_another_lock():
    lock = Lock(ecosystem="python", platform="linux-64")
    service = LockedService(request=ServiceRequest(kind="redis"))
    assert lock.key != lock.model_copy(update={"services": (service,)}).key
