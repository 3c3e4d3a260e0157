"""The set-ups with services that a project's CI and compose files declare, and the user's own."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from assay.ecosystems.ci_setup import SetUp, as_step, job_set_up, prepares, useful_variables
from assay.history import Snapshot
from assay.recipes.containers import kind_of, version_in
from assay.recipes.reading import read_recipe, serves
from assay.recipes.recipe import Command, Job, Purpose, Service
from assay.records.service import ServiceRequest
from assay.services.requests import merged, names_host, request_of

SERVER_PACKAGE = re.compile(
    r"postgresql(-[\d.]+)?|(redis|valkey)(-server)?|(default-)?(mysql|mariadb)-server(-[\d.]+)?"
    r"|mongodb(-org)?(-server)?|memcached"
)
# With these a job makes its users and databases. Using one shows that its machine has the server.
CLIENTS = {
    **dict.fromkeys(("psql", "createdb", "createuser", "pg_restore"), "postgres"),
    **dict.fromkeys(("mysql", "mysqladmin"), "mysql"),
    **dict.fromkeys(("mariadb", "mariadb-admin"), "mariadb"),
    "redis-cli": "redis",
}
SUDO = re.compile(r"\bsudo( +-[ug] +\S+| +-\S+)* +")
GITHUB_MYSQL_PASSWORD = "root"  # of the server that GitHub's machines come with


@dataclass(frozen=True)
class Declared:
    usual: SetUp | None  # that of the likeliest test job, if it has services
    others: tuple[SetUp, ...]  # one for each other choice of servers; a compose file's comes last
    # Whether some job has services in every leg of its matrix, so that its tests may run nowhere else.
    has_own_tests: bool
    plain_jobs: tuple[Job, ...]  # the test jobs with no service that Assay can run


def declared(project: Snapshot) -> Declared:
    recipe = read_recipe(project)
    jobs = [(job, _job_set_up(job, project.folder)) for job in recipe.test_jobs]
    distinct: dict[frozenset[str], SetUp] = {}
    for set_up in filter(None, (*(set_up for _, set_up in jobs), _composed_set_up(project))):
        distinct.setdefault(frozenset(request.kind for request in set_up.services), set_up)
    usual = jobs[0][1] if jobs and serves(jobs[0][0], project.folder) else None
    plain = tuple(job for job, set_up in jobs if not set_up)
    return Declared(
        usual,
        tuple(set_up for set_up in distinct.values() if set_up is not usual),
        bool({(job.source, job.name) for job, _ in jobs} - {(job.source, job.name) for job in plain}),
        plain,
    )


def configured(wanted: Sequence[ServiceRequest], found: Declared) -> SetUp:
    """The user's services, with the steps and details of the first set-up that has only such kinds."""
    kinds = {request.kind for request in wanted}
    candidates = filter(None, (found.usual, *found.others))
    base = next((each for each in candidates if {one.kind for one in each.services} <= kinds), SetUp())
    inferred = {request.kind: dict(request) for request in reversed(base.services)}
    own = (inferred.get(each.kind, {}) | each.model_dump(exclude_unset=True) for each in wanted)
    return replace(base, services=merged(ServiceRequest(**fields) for fields in own))


def _job_set_up(job: Job, project: str) -> SetUp | None:
    variables = dict(job.variables)
    requests = [request_of(service, variables, job.in_container) for service in job.services]
    services = merged((*filter(None, requests), *_of_the_machine(job)))
    if not services:
        return None
    if job.source.startswith(".github/") and _starts_machines_mysql(job):
        login = {"root_password": GITHUB_MYSQL_PASSWORD}
        services = tuple(each.model_copy(update=login) if each.kind == "mysql" else each for each in services)
    set_up = job_set_up(job, project, lambda command: prepares(command) or _is_client(command))
    # Of several test commands, only a later one may be told where the server is.
    hosts = ("localhost", "127.0.0.1", *(host for request in services for host in request.hosts))
    addresses = {
        name: value
        for test in reversed(job.tests)
        for name, value in useful_variables(test.variables).items()
        if names_host(name, value, hosts)
    }
    steps = (*_init_steps(job.services), *(SUDO.sub("", step) for step in set_up.steps))
    return replace(set_up, services=services, variables={**addresses, **set_up.variables}, steps=steps)


def _of_the_machine(job: Job) -> Iterator[ServiceRequest]:
    """Those that a job installs or uses without starting them."""
    used = [CLIENTS[each.words[0]] for each in job.leaves(Purpose.SERVICE) if each.words[0] in CLIENTS]
    kinds = {service.kind for service in job.services}
    for package in filter(SERVER_PACKAGE.fullmatch, job.system_packages):
        service = Service(kind_of(package) or "", version=version_in(package.rpartition("-")[2]))
        if service.kind not in kinds and (request := request_of(service, {}, by_name=False)):
            yield request.model_copy(update={"start": not job.in_container or service.kind in used})
    kinds |= {"mysql", "mariadb"} if kinds & {"mysql", "mariadb"} else set()
    yield from filter(None, (request_of(Service(kind), {}, False) for kind in used if kind not in kinds))


def _starts_machines_mysql(job: Job) -> bool:
    start = r"systemctl (re)?start mysql|(service |/etc/init\.d/)mysql (re)?start"
    return any(re.match(start, each.text) for each in job.leaves(Purpose.SERVICE))


def _is_client(command: Command) -> bool:
    """Also `echo ... | psql`."""
    return command.purpose is Purpose.SERVICE and command.words[0] in (*CLIENTS, "echo", "printf", "cat")


def _composed_set_up(project: Snapshot) -> SetUp | None:
    recipe = read_recipe(project)
    variables = useful_variables(recipe.composed_variables)
    first_of_kind = {service.kind: service for service in reversed(recipe.composed)}
    chosen = [service for service in recipe.composed if first_of_kind[service.kind] is service]
    services = merged(filter(None, (request_of(service, variables, by_name=False) for service in chosen)))
    if not services:
        return None
    return SetUp("set up as its compose file", variables, tuple(_init_steps(chosen)), services=services)


def _init_steps(services: Sequence[Service]) -> Iterator[str]:
    """They read the tree under test, since a change may alter the schema."""
    for service in services:
        request = request_of(service, {}, by_name=False)
        if request is None or request.kind not in ("postgres", "mysql", "mariadb"):
            continue
        client = ["mysql", *request.databases]
        if request.kind == "postgres":
            user = request.user or "postgres"
            client = ["psql", "-U", user, "-d", *(request.databases or [user])]
        for path in service.init_files:
            text = f"{'bash' if path.endswith('.sh') else shlex.join(client)} <{shlex.quote(path)}"
            variables = {name: value for name, value in service.variables.items() if name.isidentifier()}
            yield as_step(Command(text, (), Purpose.SERVICE, variables=variables))
