"""What the coordinator calls on a worker.

`greet` and `perform` keep their names and arguments in every release, so that any can refuse another by name.
"""

import asyncio
import pickle
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from distributed import Reschedule, Worker, get_worker

from assay.errors import AssayError, CancelledError, InputError
from assay.records.sandbox import SandboxInfo
from assay.workers.cluster.compatibility import check_software, sandbox_traits, software
from assay.workers.cluster.worker_connection import SandboxChoice, WorkerConnection

_connections: dict[tuple[str, str], WorkerConnection] = {}
_connections_lock = threading.Lock()


def greet(dask_worker: Worker) -> tuple[str, dict[str, str]]:
    return _name(dask_worker), software()


def perform(command: str, coordinator: dict[str, str], job: bytes) -> bytes:
    worker = get_worker()
    try:
        check_software(software(), coordinator)
        connection = _connection(worker, command)
        with connection.job():
            return pickle.dumps(pickle.loads(job)(connection))
    except CancelledError:
        raise Reschedule from None  # if it is only this worker that is stopping, another takes the job
    except AssayError as error:
        raise on_worker(_name(worker), error) from None
    except (OSError, SystemExit) as error:
        # Left as they are, the one would pass for a lost connection and the other would end the worker.
        raise on_worker(_name(worker), AssayError(f"{type(error).__name__}: {error}")) from None


async def dismiss(command: str, dask_worker: Worker) -> None:
    await asyncio.to_thread(_connection(dask_worker, command).end)


def choose_sandbox(choice: SandboxChoice, connection: WorkerConnection) -> tuple[SandboxInfo, SandboxChoice]:
    """The first job of a command."""
    sandbox = connection.machine(choice).sandbox.info
    return sandbox, SandboxChoice(
        sandbox.kind, None, f"the worker {_name(get_worker())}", sandbox_traits(sandbox)
    )


def with_context(
    choice: SandboxChoice,
    work: Callable[[Any, Any], object],
    item: object,
    alone: bool,
    connection: WorkerConnection,
) -> Any:
    context = connection.context(choice)
    # A file lock, since one machine may have several workers.
    with connection.machine(choice).cache.locked("alone") if alone else nullcontext():
        return work(context, item)


def on_worker(name: str, error: AssayError) -> AssayError:
    kind = InputError if isinstance(error, InputError) else AssayError
    return kind(f"Worker {name}: {error.cause}", error.remedy)


def _connection(worker: Worker, command: str) -> WorkerConnection:
    key = (worker.address, command)  # a process may hold several workers
    with _connections_lock:
        if key not in _connections:
            _connections[key] = WorkerConnection(worker, command, lambda: _connections.pop(key))
        return _connections[key]


def _name(worker: Worker) -> str:
    return str(worker.address if worker.name == worker.address else f"{worker.name} ({worker.address})")
