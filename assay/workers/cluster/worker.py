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
from assay.workers.cluster.compatibility import check_software, equipment, software
from assay.workers.cluster.visit import Terms, Visit

_visits: dict[tuple[str, str], Visit] = {}
_visits_lock = threading.Lock()


def greet(dask_worker: Worker) -> tuple[str, dict[str, str]]:
    return _name(dask_worker), software()


def perform(command: str, coordinator: dict[str, str], job: bytes) -> bytes:
    worker = get_worker()
    try:
        check_software(software(), coordinator)
        visit = _visit(worker, command)
        with visit.job():
            return pickle.dumps(pickle.loads(job)(visit))
    except CancelledError:
        raise Reschedule from None  # if it is only this worker that is stopping, another takes the job
    except AssayError as error:
        raise on_worker(_name(worker), error) from None
    except (OSError, SystemExit) as error:
        # Left as they are, the one would pass for a lost connection and the other would end the worker.
        raise on_worker(_name(worker), AssayError(f"{type(error).__name__}: {error}")) from None


async def dismiss(command: str, dask_worker: Worker) -> None:
    await asyncio.to_thread(_visit(dask_worker, command).end)


def settle(terms: Terms, visit: Visit) -> tuple[SandboxInfo, Terms]:
    """The first job of a command."""
    sandbox = visit.machine(terms).sandbox.info
    return sandbox, Terms(sandbox.kind, None, f"the worker {_name(get_worker())}", equipment(sandbox))


def with_kit(
    terms: Terms, work: Callable[[Any, Any], object], item: object, alone: bool, visit: Visit
) -> Any:
    kit = visit.kit(terms)
    # A file lock, since one machine may have several workers.
    with visit.machine(terms).cache.locked("alone") if alone else nullcontext():
        return work(kit, item)


def on_worker(name: str, error: AssayError) -> AssayError:
    kind = InputError if isinstance(error, InputError) else AssayError
    return kind(f"Worker {name}: {error.cause}", error.remedy)


def _visit(worker: Worker, command: str) -> Visit:
    key = (worker.address, command)  # a process may hold several workers
    with _visits_lock:
        if key not in _visits:
            _visits[key] = Visit(worker, command, lambda: _visits.pop(key))
        return _visits[key]


def _name(worker: Worker) -> str:
    return str(worker.address if worker.name == worker.address else f"{worker.name} ({worker.address})")
