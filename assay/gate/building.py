"""Running an install step, and taking from it the products and the compiler's cache."""

import io
import tarfile
from dataclasses import dataclass, replace

from assay.ecosystems.base import PRODUCTS, WARM
from assay.sandbox import Archive, Finished, Job, Sandbox

LARGEST_PRODUCTS_MB = 2048
LARGEST_WARM_MB = 2048
# A tight limit on the tests is no limit on building them.
INSTALL_FLOORS = {"seconds": 120}
COMPILE_FLOORS = {"seconds": 1800, "memory_mb": 8192, "disk_mb": 6144}
COLLECT_PRODUCTS = f"[ -f {PRODUCTS} ] && tar -c -b 1 -C / --null -T {PRODUCTS}"
# The POSIX format keeps fractions of a second, which build tools compare.
COLLECT_WARM = (
    f'{{ [ "$(du -sm {WARM} | cut -f 1)" -gt {LARGEST_WARM_MB} ] || tar -c --format=posix -C {WARM} .; }}'
)


@dataclass(frozen=True)
class Built:
    finished: Finished
    products: bytes = b""  # a tar file from /
    warm: bytes = b""  # a tar file of WARM


def build(sandbox: Sandbox, job: Job, compiles: bool, warm: bytes) -> Built:
    floors = COMPILE_FLOORS if compiles else INSTALL_FLOORS
    limits = job.limits.model_copy(
        update={name: max(getattr(job.limits, name), floor) for name, floor in floors.items()}
    )
    job = replace(job, limits=limits, collect=COLLECT_PRODUCTS, collect_mb=LARGEST_PRODUCTS_MB)
    if compiles:
        job = replace(
            job,
            command=f"mkdir -p {WARM} && : >{PRODUCTS}\n{job.command}",
            inputs=(*job.inputs, Archive(WARM, warm)),
            collect=f"{COLLECT_PRODUCTS} && {COLLECT_WARM}",
            collect_mb=LARGEST_PRODUCTS_MB + LARGEST_WARM_MB,
        )
    output = io.BytesIO()
    finished = sandbox.run(job, output)
    if not finished.collected or finished.ceiling:
        return Built(finished)
    both, end = output.getbuffer(), _end_of_first_archive(output)
    return Built(finished, bytes(both[:end]), bytes(both[end:]))


def _end_of_first_archive(output: io.BytesIO) -> int:
    output.seek(0)
    try:
        with tarfile.open(fileobj=output, mode="r:") as archive:
            archive.getmembers()
            return archive.offset + 2 * tarfile.BLOCKSIZE
    except tarfile.TarError:
        return len(output.getbuffer())
