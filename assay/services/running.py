"""Starting servers in a job's own sandbox, before anything of the project or of a tool runs there."""

import re
import shlex
from dataclasses import dataclass, replace
from importlib import resources

from assay.errors import SandboxError
from assay.records.sandbox import Limits, Root
from assay.records.service import ServiceRequest
from assay.sandbox import OUT, STATE, Archive, Finished, Job, Layer, pack
from assay.services.accounts import account_files
from assay.services.kinds import MYSQL_SOCKET, SERVERS, port_of

PROGRAMS = "/opt/assay/servers"  # a folder in it for each server's packages
SAVED = "/opt/assay/server-data"  # and here, for the data that it starts from
RUNNING = f"{STATE}/servers"
DATA_FILE = "data.tar"
# For each server, on top of the limits that are the tests' own.
SERVER_MEMORY_MB, SERVER_PROCESSES = 1024, 256
CREATING_LIMITS = Limits(seconds=600, memory_mb=4096, cpus=2, processes=1024, disk_mb=2048, output_mb=16)
STARTING, STARTED = "assay: starting services", "assay: services are ready"


class ServiceError(SandboxError):
    """A server did not start. That says nothing about a commit or a tool."""

    def __init__(self, cause: str, log: str = "") -> None:
        super().__init__(cause, log)
        self.log = log


@dataclass(frozen=True)
class Server:
    """One that is installed on this machine."""

    request: ServiceRequest
    programs: Layer
    data: Layer | None  # none for a server that the tests start themselves


def creating_job(request: ServiceRequest, programs: Layer, root: Root) -> Job:
    """Starts a server for the first time, and leaves its data in OUT."""
    return Job(
        _run("create", request),
        CREATING_LIMITS,
        inputs=(_files(request, programs, f"{OUT}/{DATA_FILE}"),),
        layers=(programs,),
        root=root,
        collect_mb=1024,
    )


def with_servers(job: Job, servers: tuple[Server, ...]) -> Job:
    """Give its result to `require_started`."""
    if not servers:
        return job
    lines = [f"echo {STARTING}", f"mkdir -p {RUNNING}/bin"]
    inputs, variables = list[Archive](), dict[str, str]()
    for server in servers:
        request, kind = server.request, SERVERS[server.request.kind]
        # Only its own: the packages also hold programs, such as openssl, that would hide the project's.
        named = " ".join(f"{server.programs.target}/bin/{pattern}" for pattern in kind.programs.split())
        lines.append(f"ln -sf {named} {RUNNING}/bin")
        if server.data:
            lines.append(f"{_run('start', request)} || exit")
            inputs.append(_files(request, server.programs, f"{server.data.target}/{DATA_FILE}"))
            own = {name: value.format(port=port_of(request)) for name, value in kind.variables.items()}
            variables = own | variables
    layers = (layer for server in servers for layer in (server.programs, server.data) if layer)
    room = {
        "memory_mb": job.limits.memory_mb + SERVER_MEMORY_MB * len(servers),
        "processes": job.limits.processes + SERVER_PROCESSES * len(servers),
    }
    return replace(
        job,
        command="\n".join([*lines, f"echo {STARTED}", job.command]),
        limits=job.limits.model_copy(update=room),
        variables={**variables, **job.variables},
        path=(*job.path, f"{RUNNING}/bin"),
        inputs=(*job.inputs, *inputs),
        layers=(*job.layers, *dict.fromkeys(layers)),
        hosts=tuple(dict.fromkeys(host for server in servers for host in server.request.hosts)),
    )


def require_started(finished: Finished, servers: tuple[Server, ...]) -> None:
    """What a test prints comes after our own lines, so it can neither feign nor hide a failure."""
    _, began, rest = finished.log.partition(f"{STARTING}\n")
    if servers and began and f"{STARTED}\n" not in rest:
        raise failure(replace(finished, log=rest))


def failure(finished: Finished) -> ServiceError:
    said = re.search(rf"^({'|'.join(SERVERS)}): .*", finished.log, re.M)
    cause = said[0] if said else "a server did not start"
    return ServiceError(
        f"a server's start hit the {finished.ceiling} ceiling" if finished.ceiling else cause, finished.log
    )


def name_of(request: ServiceRequest) -> str:
    return f"{request.kind}-{port_of(request)}"


def _run(action: str, request: ServiceRequest) -> str:
    """Without the job's variables and channel, and out of reach of signals to the tests' process group."""
    folder = f"{RUNNING}/{name_of(request)}"
    bare = "env -i PATH=/usr/bin:/bin HOME=/tmp TZ=UTC LANG=C.UTF-8"
    return f"{bare} setsid -w sh {folder}/run.sh {action} {folder} </dev/null 3<&- 4>&-"


def _files(request: ServiceRequest, programs: Layer, saved: str) -> Archive:
    port, kind = port_of(request), SERVERS[request.kind]
    values = {
        "KIND": request.kind,
        "PREFIX": programs.target,
        "PORT": str(port),
        "SOCKET": MYSQL_SOCKET.format(port=port),
        "SAVED": saved,
    }
    login = ("--requirepass", request.password) if request.kind == "redis" and request.password else ()
    settings = [f"{name}={shlex.quote(value)}" for name, value in values.items()]
    settings.append(f"set -- {shlex.join((*login, *request.options))}")
    scripts = resources.files(__package__) / "inside"
    files = {
        "run.sh": (scripts / "run.sh").read_bytes(),
        "server.sh": (scripts / kind.script).read_bytes(),
        "settings": "\n".join([*settings, ""]).encode(errors="replace"),
        **account_files(request),
    }
    return Archive(f"{RUNNING}/{name_of(request)}", pack(files))
