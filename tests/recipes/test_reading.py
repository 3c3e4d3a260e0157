"""What is read from CI's files and task runners'. Nothing is run here."""

import json
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.history import Entry, ObjectStore, Snapshot
from assay.recipes.purposes import purpose_of
from assay.recipes.reading import read_recipe
from assay.recipes.recipe import Port, Purpose, Service

WORKFLOW = ".github/workflows/ci.yml"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    store = ObjectStore(tmp_path_factory.mktemp("store"))

    def build(files, project=""):
        blobs = {
            path: text if isinstance(text, bytes) else dedent(text).encode() for path, text in files.items()
        }
        entries = {path: Entry("100644", store.write(content)) for path, content in blobs.items()}
        return read_recipe(Snapshot(store, store.edit(store.empty_tree, entries), project))

    return build


def workflow(*steps, **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: json.dumps({"jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps, **job}}})}


def texts(job, *purposes):
    return [command.text for command in job.leaves(*purposes)]


GITHUB = """
    on: push
    env: {LEVEL: debug}
    jobs:
      lint:
        runs-on: ubuntu-latest
        steps: [{run: ruff check}]
      test:
        runs-on: ${{ matrix.os }}
        strategy:
          matrix:
            os: [windows-latest, ubuntu-latest]
            python: [3.10, 3.11]
            db: [sqlite, postgres]
            exclude: [{python: 3.11}]
            include: [{db: postgres, user: shop}]
        services:
          cache:
            image: redis:7.2-alpine
            ports: ["6380:6379"]
        steps:
          - uses: actions/setup-python@v5
            with: {python-version: "${{ matrix.python }}"}
          - if: matrix.db == 'postgres' && !cancelled()
            run: |
              sudo systemctl start postgresql.service
              sudo -u postgres createuser -s ${{ matrix.user }}
          - run: |
              sudo apt-get install -y gettext libpq-dev=15
              uv sync
              echo "MODE=fast" >> $GITHUB_ENV
              uv run --frozen python manage.py compilemessages
          - run: coverage run --branch manage.py test --parallel
            env:
              DB_USER: ${{ matrix.user || 'nobody' }}
              CACHE: localhost:${{ job.services.cache.ports[6379] }}
"""


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["clean", "windows"],
)
def test_a_workflow_gives_a_job_for_each_linux_leg(read, saved):
    sqlite, postgres = read({WORKFLOW: saved(dedent(GITHUB))}).test_jobs
    assert sqlite.versions == {"python": "3.10"}
    assert sqlite.system_packages == ("gettext", "libpq-dev")
    assert sqlite.variables == {
        "LEVEL": "debug",
        "MODE": "fast",
        "DB_USER": "nobody",
        "CACHE": "localhost:6379",
    }
    assert sqlite.services == (Service("redis", "redis:7.2-alpine", "7.2", ("cache",), (Port(6380, 6379),)),)
    assert texts(sqlite, Purpose.PREPARE) == ["python manage.py compilemessages"]
    assert sqlite.tests[0].words == ("python", "manage.py", "test", "--parallel")
    assert [service.kind for service in postgres.services] == ["redis", "postgres"]
    assert texts(postgres, Purpose.SERVICE)[-1] == "createuser -s shop"


def test_what_needs_a_secret_is_dropped(read):
    steps = [
        "./fetch --key ${{ secrets.KEY }}",
        {"run": "./sign $SIGNER\nmkdir signed", "env": {"SIGNER": "${{ secrets.SIGNER }}"}},
        "export LOGIN=user:$DEPLOY_TOKEN\n./upload $LOGIN",
        "./stamp ${{ github.sha }}",
        "pytest --token ${{ secrets.KEY }} live",
        {"run": "pytest $EXTRA unit", "env": {"API": "x${{ github.token }}", "SECRET_KEY": "made-up"}},
    ]
    (job,) = read(workflow(*steps)).jobs
    assert [command.words for command in job.commands] == [("mkdir", "signed"), ("pytest", "unit")]
    assert job.variables == {"SECRET_KEY": "made-up"}


def test_nothing_is_run_on_the_host(read, tmp_path):
    touch = f"touch {tmp_path}/ran"
    recipe = read(
        {
            **workflow(f"A=$({touch}) make test", "${{ __import__('os').system('" + touch + "') }}", "nox"),
            "Makefile": f"B := $(shell {touch})\nC != {touch}\ntest:\n\tpytest $(B) $(C)\n",
            "noxfile.py": f"import os\nos.system({touch!r})\n",
            ".travis.yml": f"script: !!python/object/apply:os.system ['{touch}']\n",
        }
    )
    assert recipe.jobs[0].tests[0].words == ("pytest",)
    assert not list(tmp_path.iterdir())


def test_a_script_keeps_its_folder_variables_and_redirections(read):
    script = """
        A=1 B=2
        (cd docs && ./generate.py)
        cd server && mkdir -p "$A dir" >log
        if [ -n "$CI" ]; then rm -rf cache; go test -tags "slow db" ./...; fi
        cat > local.ini <<EOF
        x=$B
        EOF
        GOFLAGS=-tags=unit go test ./... | tee out
    """
    (job,) = read(workflow(dedent(script))).jobs
    assert [(each.folder, each.text) for each in job.leaves(Purpose.PREPARE)] == [
        ("docs", "./generate.py"),
        ("server", 'mkdir -p "$A dir" >log'),
        ("server", "cat > local.ini <<EOF\nx=$B\nEOF"),
    ]
    assert job.before(job.tests[0], Purpose.PREPARE)[-1].words == ("mkdir", "-p", "1 dir")
    assert job.build_tags == ("db", "slow", "unit")


def test_calls_are_followed(read):
    files = {
        **workflow({"uses": "./.github/actions/prepare", "with": {"into": "state"}}, "./scripts/ci.sh"),
        ".github/actions/prepare/action.yml": "runs:\n  steps:\n    - run: mkdir ${{ inputs.into }}\n",
        "scripts/ci.sh": 'cd "$(dirname "$0")/.."\nmake -C api check TAGS=db\n',
        "api/Makefile": "GO ?= go\nTAGS = none\nFLAGS = -tags=$(TAGS)\nFLAGS += -race\nexport TZ = UTC\n"
        "check: assets\n\t@$(GO) test $(FLAGS) \\\n\t  $(shell go list ./...)\nassets:\n\t-cp a $$PWD/b\n",
    }
    job = read(files).jobs[0]
    assert [command.purpose for command in job.commands] == [Purpose.PREPARE, Purpose.TEST]
    assert texts(job, Purpose.PREPARE) == ["mkdir state", "cp a $PWD/b"]
    assert (job.tests[0].folder, job.build_tags, job.variables) == ("api", ("db",), {"TZ": "UTC"})


def test_gitlab(read):
    main = """
        include: [{local: /ci/base.yml}, {remote: "https://example.com/more.yml"}]
        variables: {POSTGRES_DB: shop, URL: "postgres://db/$POSTGRES_DB", LOGIN: $CI_JOB_TOKEN}
        unit:
          extends: .python
          parallel: {matrix: [{PYTHON: ["3.11", "3.12"]}]}
          script:
            - !reference [.python, prepare]
            - export MODE=ci
            - pytest
    """
    base = """
        .common: &common
          services: [{name: "postgis/postgis:15-3.4", alias: db}]
        .python:
          <<: *common
          image: python:$PYTHON
          prepare: [mkdir state]
    """
    first, second = read({".gitlab-ci.yml": main, "ci/base.yml": base}).jobs
    assert (first.versions, second.versions) == ({"python": "3.11"}, {"python": "3.12"})
    assert first.variables == {
        "POSTGRES_DB": "shop",
        "URL": "postgres://db/shop",
        "PYTHON": "3.11",
        "MODE": "ci",
    }
    assert texts(first, *Purpose) == ["mkdir state", "pytest"]
    (service,) = first.services
    assert (service.kind, service.version, service.variables["POSTGRES_DB"]) == ("postgres", "15", "shop")
    assert service.hosts == ("db", "postgis-postgis", "postgis__postgis")


def test_circleci(read):
    config = """
        executors:
          usual:
            parameters: {node: {default: "16.1"}}
            docker:
              - {image: "cimg/node:<< parameters.node >>", environment: {TZ: UTC}}
              - {image: "cimg/mysql:8.0", environment: {MYSQL_DATABASE: shop}}
        commands:
          check:
            parameters: {script: {type: string}}
            steps: [{run: {command: npm run << parameters.script >>}}]
        jobs:
          test:
            executor: usual
            steps: [checkout, {run: npm ci}, {check: {script: cover}}]
        workflows:
          all: {jobs: [{test: {matrix: {parameters: {node: ["20.3"]}}}}]}
    """
    (job,) = read({".circleci/config.yml": config, "package.json": '{"scripts": {"cover": "c8 ava"}}'}).jobs
    assert (job.versions, job.variables) == ({"node": "20.3"}, {"TZ": "UTC"})
    assert job.services == (Service("mysql", "cimg/mysql:8.0", "8.0", variables={"MYSQL_DATABASE": "shop"}),)
    assert texts(job, Purpose.TEST) == ["npm run cover"]


def test_travis(read):
    config = """
        language: go
        go: [1.10]
        services: [redis-server, postgresql, docker]
        addons: {postgresql: "9.6", apt: {packages: [libenchant-dev]}}
        env:
          global: [A=1 B="two words", {secure: c2VjcmV0}]
          matrix: [DB=one, DB=two]
        before_script: psql -c 'create database shop' -U postgres
        jobs: {include: [{os: osx}]}
    """
    first, second = read({".travis.yml": config}).jobs
    assert (first.variables, second.variables["DB"]) == ({"A": "1", "B": "two words", "DB": "one"}, "two")
    assert (first.versions, first.system_packages) == ({"go": "1.10"}, ("libenchant-dev",))
    assert first.services == (Service("redis"), Service("postgres", version="9.6"))
    assert texts(first, Purpose.TEST) == ["go test ./..."]


def test_tox_and_nox_of_a_project_in_a_folder(read):
    tox = """
        [testenv]
        changedir = tests
        setenv =
            DATA = {toxinidir}/data
            LOGIN = {env:API_TOKEN}
        commands_pre = {envpython} ../compile.py
        commands =
            lint: flake8
            {envbindir}/coverage run runtests.py {posargs:--all}
    """
    nox = """
        import nox
        @nox.session(python=["3.12"])
        def tests(session):
            session.install("-e", ".")
            session.run("pytest", *session.posargs, env={"MODE": "nox"})
    """
    jobs = {job.source: job for job in read({"api/tox.ini": tox, "api/noxfile.py": nox}, "api").jobs}
    by_tox, by_nox = jobs["api/tox.ini"], jobs["api/noxfile.py"]
    assert texts(by_tox, *Purpose) == ["python ../compile.py", "python runtests.py --all"]
    assert (by_tox.tests[0].folder, by_tox.variables) == ("api/tests", {"DATA": "/work/api/data"})
    assert (texts(by_nox, Purpose.TEST), by_nox.variables) == (["pytest"], {"MODE": "nox"})


def test_services_of_compose_docker_and_actions(read):
    compose = """
        services:
          web: {build: ., image: shop}
          db:
            image: postgres:${PG:-16}
            ports: ["127.0.0.1:5433:5432"]
            environment: [POSTGRES_USER=$OWNER, POSTGRES_PASSWORD=$DB_PASSWORD]
            command: -c 'max_connections=400'
          search: {image: "elasticsearch:8.1.0"}
    """
    steps = [
        "docker compose up -d db",
        "docker run -d --name store -p 27018:27017 -e A=1 mongo:6 --quiet",
        {"uses": "someone/redis-action@v1", "with": {"redis-version": "7"}},
        "pytest",
    ]
    recipe = read({**workflow(*steps), "compose.yaml": compose, ".env": "OWNER='shop'\n"})
    database = Service(
        "postgres",
        "postgres:16",
        "16",
        ("db",),
        (Port(5433, 5432),),
        {"POSTGRES_USER": "shop"},
        ("-c", "max_connections=400"),
    )
    assert recipe.jobs[0].services == (
        Service("redis", version="7", variables={"redis-version": "7"}),
        database,
        Service("mongodb", "mongo:6", "6", ("store",), (Port(27018, 27017),), {"A": "1"}, ("--quiet",)),
    )
    assert [service.kind for service in recipe.composed] == ["postgres", "elasticsearch"]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
DOUBLING = "A0 = xx\n" + "".join(f"A{n + 1} = {f'$(A{n})' * 50}\n" for n in range(40))


@pytest.mark.parametrize(
    "files",
    [
        {".travis.yml": LAUGHS + "script: *a40\n"},
        {".travis.yml": "script: " + "[" * 100_000},
        {".travis.yml": "script: &a [*a]\n"},
        {".travis.yml": "? [a]\n: b\n"},
        {".travis.yml": "script: pytest\n" + "#" * 600_000},
        {".travis.yml": b"\xff\x00\x01"},
        {
            ".gitlab-ci.yml": "include: .gitlab-ci.yml\na: {extends: [a, a], script: [[a, script], [a, script]]}\n"
        },
        workflow("make all") | {"Makefile": DOUBLING + "all: all\n\t$(A40)\n"},
        workflow("(" * 5000 + "pytest" + ")" * 5000),
        workflow("${{ " + "!(" * 160 + "1" + ")" * 160 + " }}"),
        workflow({"uses": "./a"}) | {"a/action.yml": "runs: {steps: [{uses: ./a}, {uses: ./a}]}"},
        workflow("./a.sh") | {"a.sh": "./a.sh\n" * 50},
        workflow("ls", strategy={"matrix": {f"a{n}": list("0123456789") for n in range(30)}}),
    ],
    ids=lambda files: "",
)
def test_a_file_past_the_limits_gives_no_tests(read, files):
    assert read(files).test_jobs == []


KEYS = [
    "jobs",
    "steps",
    "run",
    "env",
    "strategy",
    "matrix",
    "include",
    "services",
    "image",
    "script",
    "extends",
    "docker",
    "with",
    "uses",
    "ports",
    "<<",
]
WORDS = st.sampled_from(
    [
        "make",
        "tox",
        "sudo",
        "cd",
        "$A",
        "${{",
        "}}",
        "<<E\n",
        "'",
        "(",
        "|",
        "\n",
        "python",
        "-m",
        "docker",
        "run",
        "A=",
        "",
    ]
)
SCRIPTS = st.lists(WORDS, max_size=8).map(" ".join)
VALUES = st.recursive(
    SCRIPTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=5), SCRIPTS)
def test_any_shape_is_read_and_no_stand_in_leaks(read, job, script):
    text = json.dumps({**job, "jobs": {"a": job}, "a": job})
    paths = (
        ".travis.yml",
        ".gitlab-ci.yml",
        ".circleci/config.yml",
        "compose.yml",
        ".github/workflows/a.yml",
    )
    assert "__assay_" not in repr(read(dict.fromkeys(paths, text) | workflow(script)))


@pytest.mark.parametrize(
    ("command", "purpose"),
    [
        ("npm run typecheck", Purpose.OTHER),
        ("tsc -p . --noEmit", Purpose.OTHER),
        ("tsc -p .", Purpose.BUILD),
        ("npm run typegen", Purpose.PREPARE),
    ],
)
def test_a_type_check_prepares_nothing(command, purpose):
    assert purpose_of(command.split()) is purpose
