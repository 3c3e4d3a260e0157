"""What is wrong with a cluster is named before anything is spent."""

import os
import platform
import shutil
import socket
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import dask
import pytest

import assay
from assay.progress import Progress
from assay.workers import Placement, open_backend
from fixtures.cluster import open_cluster, wait_until


def test_a_key_that_a_worker_lacks(options, fixture_suite, configure, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLY_HERE", "sk-the-coordinators")
    tool = {"command": "true", "model": "m", "endpoint": "http://127.0.0.1", "api_key_env": "ONLY_HERE"}
    with pytest.raises(assay.InputError, match=r"Worker (one|two) .*ONLY_HERE is not set"):
        assay.run(
            fixture_suite, ["ours"], tmp_path / "run", config=configure(tmp_path, {"ours": tool}), **options
        )


@pytest.mark.parametrize(
    ("addition", "refusal"),
    [
        (
            "# Another release.",
            r"Worker odd \(tcp:.*has Assay [\d.]+ \(code \w+\), and the coordinator has [\d.]+",
        ),
        ("import not_installed", r"Worker tcp:.*cannot run Assay.*not_installed"),
    ],
    ids=["other code", "broken install"],
)
def test_an_unlike_worker_whether_it_joins_late_or_is_there_at_first(
    cluster, cache, tmp_path, addition, refusal
):
    def join_late():
        with open_backend(placement, cache, Progress()) as machines, machines.executor(nullcontext) as team:
            cluster.start_workers("odd", variables={"PYTHONPATH": str(tmp_path)})
            wait_until(lambda: team.everywhere(hasattr, "cache"))

    package = shutil.copytree(Path(assay.__file__).parent, tmp_path / "assay")
    with (package / "errors.py").open("a") as file:
        file.write(addition)
    placement = Placement("bwrap", scheduler=cluster.address)
    with pytest.raises(assay.InputError, match=refusal):
        join_late()
    with pytest.raises(assay.InputError, match=refusal), open_backend(placement, cache, Progress()):
        pass


def test_a_worker_on_another_processor(cluster, cache, tmp_path):
    other = "x86_64" if platform.machine() == "aarch64" else "aarch64"
    (tmp_path / "pretend.py").write_text(f"import platform\nplatform.machine = lambda: {other!r}\n")
    # It could not run the bubblewrap that it would fetch for that processor.
    folders = [os.environ["PATH"], *(str(path.parent) for path in cache.root.glob("toolchains/*/bin/bwrap"))]
    preload = repr([str(tmp_path / "pretend.py")])
    cluster.start_workers(
        "odd", variables={"DASK_DISTRIBUTED__WORKER__PRELOAD": preload, "PATH": ":".join(folders)}
    )
    with (
        pytest.raises(
            assay.InputError, match=r"has the platform linux-\w+, and the worker .* has linux-"
        ) as refused,
        open_backend(Placement("bwrap", scheduler=cluster.address), cache, Progress()) as machines,
        machines.executor(nullcontext),
    ):
        pass
    assert "odd (tcp:" in str(refused.value)


@pytest.mark.parametrize("address", ["", "8786", "127.0.0.1", "tcp://127.0.0.1:port"])
def test_a_bad_address(fixture_suite, address):
    with pytest.raises(assay.InputError, match="is not an address"):
        assay.validate(fixture_suite, scheduler=address)


def test_a_scheduler_that_is_not_there(fixture_suite):
    with socket.socket() as unheard, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(assay.AssayError, match=r"scheduler at 127.0.0.1:\d+ cannot be reached"):
            assay.validate(fixture_suite, scheduler=f"127.0.0.1:{unheard.getsockname()[1]}")


def test_without_the_extra(fixture_suite, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(assay.InputError, match="`distributed` extra"):
        assay.validate(fixture_suite, scheduler="127.0.0.1:8786")


def test_tls_is_needed_and_works_and_a_lost_scheduler_is_named(fixture_suite, cache, tmp_path):
    pem = str(tmp_path / "cluster.pem")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=cluster -days 1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True
    )
    names = ("CA_FILE", "SCHEDULER__CERT", "WORKER__CERT")
    variables = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": pem for name in names}
    with open_cluster(tmp_path, variables, ("--protocol", "tls")) as cluster:
        cluster.start_workers("only")
        placement = Placement("bwrap", scheduler=cluster.address)
        with (
            pytest.raises(assay.InputError, match="TLS__CA_FILE"),
            open_backend(placement, cache, Progress()),
        ):
            pass
        with (
            dask.config.set({"distributed.comm.tls.ca-file": pem, "distributed.comm.tls.client.cert": pem}),
            open_backend(placement, cache, Progress()) as machines,
            machines.executor(nullcontext) as team,
        ):
            assert cluster.address.startswith("tls://")
            assert list(team.map(hasattr, ["sandbox"])) == [("sandbox", True)]
            cluster.kill("scheduler")
            with pytest.raises(assay.AssayError, match="connection to the scheduler was lost"):
                list(team.map(hasattr, ["sandbox"]))
