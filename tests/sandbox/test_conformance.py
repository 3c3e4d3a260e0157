"""What every sandbox must do, and must refuse. A new back end joins by passing these."""

import contextlib
import io
import os
import socket
import subprocess
import threading
import uuid
from pathlib import Path

import psutil
import pytest

from assay.cache import open_cache
from assay.errors import CancelledError, DiskFullError, SandboxError
from assay.records.sandbox import Ceiling, Limits
from assay.sandbox import WORK, Archive, Job, Layer, open_sandbox, pack, unpack
from assay.sandbox.bwrap import Bubblewrap

LIMITS = Limits(seconds=60, memory_mb=128, cpus=1, processes=48, disk_mb=16, output_mb=1)


@pytest.fixture(params=["bwrap", pytest.param("bwrap-rlimits", marks=pytest.mark.extended), "docker"])
def sandbox(request, cache):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    rlimits = request.param == "bwrap-rlimits"
    with (
        contextlib.nullcontext(Bubblewrap(cache, use_cgroups=False))
        if rlimits
        else open_sandbox(cache, request.param) as opened
    ):
        yield opened


def run(sandbox, command, seconds=60, **fields):
    output = io.BytesIO()
    finished = sandbox.run(Job(command, LIMITS.model_copy(update={"seconds": seconds}), **fields), output)
    return finished, unpack(output.getvalue())


def says(sandbox, command, **fields):
    return run(sandbox, command, **fields)[0].log.strip()


def processes_with(word):
    return [p for p in psutil.process_iter(["cmdline"]) if word in " ".join(p.info["cmdline"] or ())]


def test_files_variables_and_status_pass_through(sandbox):
    finished, files = run(
        sandbox,
        'cp "a b/é" /out/copy; printf %s "$ODD" >/out/odd; echo note >&2; exit 7',
        inputs=(Archive(WORK, pack({"a b/é": b"\0\xff\r\n"})),),
        variables={"ODD": "it's $(not) `run`\n"},
    )
    assert (finished.exit_code, finished.ceiling, finished.log) == (7, None, "note\n")
    assert files == {"copy": b"\0\xff\r\n", "odd": b"it's $(not) `run`\n"}


def test_each_job_starts_fresh(sandbox):
    assert run(sandbox, "touch /work/a /tmp/a ~/a /dev/shm/a")[0].succeeded
    assert says(sandbox, "find /work /tmp ~ /dev/shm -mindepth 1") == ""


def test_a_listener_on_the_hosts_loopback_is_out_of_reach(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"bash -c 'exec 9<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}'"
        assert "refused" in says(sandbox, connect)
        assert "refused" in says(sandbox, connect, on_disk=True)


def test_loopback_is_the_only_interface(sandbox):
    assert says(sandbox, "tail -n +3 /proc/net/dev | cut -d: -f1").split() == ["lo"]


def test_there_is_no_privilege(sandbox):
    status = dict(
        line.split(":\t") for line in says(sandbox, "grep -E '^(Cap|NoNew)' /proc/self/status").splitlines()
    )
    assert [int(status[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]
    assert status["NoNewPrivs"] == "1"
    assert says(sandbox, "id -u") == "1000"
    assert not run(sandbox, "touch /usr/a || touch /etc/a || touch /a")[0].succeeded


def test_no_host_file_variable_or_process_is_visible(sandbox, cache, tmp_path, monkeypatch):
    secret = uuid.uuid4().hex
    monkeypatch.setenv("HOST_SECRET", secret)
    (tmp_path / "secret").write_text(secret)
    paths = [
        tmp_path / "secret",
        cache.root,
        Path(__file__),
        Path.home() / ".profile",
        "/var/run/docker.sock",
    ]
    assert says(sandbox, "; ".join(f"[ -e '{path}' ] && echo '{path}'" for path in paths)) == ""
    seen = says(sandbox, "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")
    assert "HOME=/home/assay" in seen
    assert secret not in seen
    assert "pytest" not in seen
    assert (
        says(sandbox, "ls -A /usr/lib/python3/dist-packages /usr/local/lib/python3* 2>/dev/null | grep -v :")
        == ""
    )


def test_a_layer_is_read_only(sandbox, tmp_path):
    (tmp_path / "file").write_text("kept")
    layer = Layer("conformance-read-only", tmp_path, "/opt/assay/layer")
    assert (
        says(
            sandbox,
            "{ echo lost >/opt/assay/layer/file; } 2>/dev/null; cat /opt/assay/layer/file",
            layers=(layer,),
        )
        == "kept"
    )


def test_writes_over_a_base_are_discarded(sandbox, tmp_path):
    if not sandbox.copies_on_write:
        pytest.skip("this bubblewrap or kernel has no overlays")
    (tmp_path / "file").write_text("old")
    base = Layer(uuid.uuid4().hex, tmp_path, WORK)
    assert says(sandbox, "echo new >file; touch other; cat file", base=base) == "new"
    assert says(sandbox, "cat *", base=base) == "old" == (tmp_path / "file").read_text()


@pytest.mark.parametrize(
    ("command", "ceiling"),
    [
        (
            """perl -e 'push @all, "x" x 2e6 and select undef, undef, undef, 0.02 for 1..100; sleep 5'""",
            Ceiling.MEMORY,
        ),
        ("perl -e 'for (1..80) { fork or sleep 9, exit }; sleep 5' & wait", Ceiling.PROCESSES),
        ("cat /dev/zero >/work/file", Ceiling.DISK),
        ("yes", Ceiling.OUTPUT),
    ],
)
def test_a_ceiling_bites_and_is_named(sandbox, command, ceiling):
    finished, _ = run(sandbox, command)
    assert finished.ceiling is ceiling
    assert len(finished.log) < 600_000


def test_inputs_that_do_not_fit_hit_the_disk_ceiling(sandbox):
    files = {f"part-{number}": bytes(1_000_001) for number in range(20)}
    assert run(sandbox, "true", inputs=(Archive(WORK, pack(files)),))[0].ceiling is Ceiling.DISK


def test_a_failed_write_voids_a_job_on_disk_even_when_it_goes_on(sandbox):
    careless = "echo data | cat >/dev/full; true"
    assert run(sandbox, careless)[0].succeeded
    with pytest.raises(DiskFullError):
        run(sandbox, careless, on_disk=True)


@pytest.mark.extended
def test_the_cpu_ceiling_bites(sandbox):
    burn = "timeout 2 sh -c 'while :; do :; done'"
    children = says(sandbox, f"{burn} & {burn} & {burn} & wait; times").splitlines()[-1]
    used = sum(float(part.split("m")[1].rstrip("s")) for part in children.split())
    assert 0 < used < 2 * LIMITS.cpus * 1.4


def test_the_deadline_kills_every_process_and_the_output_is_still_collected(sandbox):
    mark = f"{9000 + os.getpid()}.5"
    finished, files = run(
        sandbox, f"echo early >/out/file; setsid sleep {mark} & trap '' TERM; sleep {mark}", seconds=1
    )
    assert finished.ceiling is Ceiling.TIME
    assert files == {"file": b"early\n"}
    assert not processes_with(f"sleep {mark}")


def test_excused_seconds_do_not_count_and_the_limit_still_holds(sandbox):
    waited = "sleep 1; echo whole >/out/file"
    finished, files = run(sandbox, waited, seconds=0.1, excused=lambda: 60)
    assert (finished.succeeded, files) == (True, {"file": b"whole\n"})
    finished, files = run(sandbox, "touch /out/file; sleep 999", seconds=0.5, excused=lambda: 0.5)
    assert (finished.ceiling, finished.collected, files) == (Ceiling.TIME, True, {"file": b""})


def test_the_command_starts_with_no_signal_ignored(sandbox):
    assert int(says(sandbox, "grep SigIgn /proc/self/status").split()[1], 16) & 0x7FFFFFFF == 0


def test_the_command_cannot_reach_the_driver_or_forge_its_status(sandbox):
    meddle = """
        for file in /proc/1/fd/1 /proc/1/fd/3 /proc/1/mem /proc/1/environ; do
            (exec 9<$file) 2>/dev/null && touch /out/opened
        done
        for word in $(cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ | grep -aoE '[.]assay-[0-9a-f]+') ''; do
            echo "${word}0 " >&4
        done
        for signal in HUP INT QUIT TERM KILL STOP SEGV PIPE ALRM USR2; do kill -s $signal 1; done
        touch /out/done; exit 7
    """
    ours, theirs = socket.socketpair()
    with ours, theirs:
        finished, files = run(sandbox, meddle, channel=theirs)
    assert (finished.exit_code, finished.ceiling, files) == (7, None, {"done": b""})


@pytest.mark.parametrize(
    ("command", "seconds", "ceiling"),
    [
        ("kill -s USR1 1; sleep 999", 60, None),
        ("kill -9 -1; kill -9 $$", 60, None),
        ("kill -s STOP -1; kill -s STOP $$", 0.5, Ceiling.TIME),
        ("prlimit --pid 1 --nofile=0:0; exit 1", 60, None),
        ("prlimit --pid 1 --as=0:0 --stack=0:0; exit 1", 60, None),
    ],
)
def test_a_command_that_wrecks_its_sandbox_has_failed_by_itself(sandbox, command, seconds, ceiling):
    finished, _ = run(sandbox, command, seconds=seconds)
    assert (finished.succeeded, finished.ceiling) == (False, ceiling)


def test_a_sandbox_that_is_killed_from_outside_is_our_fault(cache):
    def kill_once_started():
        ours.recv(1)
        for process in psutil.Process().children(recursive=True):
            if mark in " ".join(process.cmdline()) and process.name() == "sh":
                process.kill()
                return

    mark = uuid.uuid4().hex
    ours, theirs = socket.socketpair()
    threading.Thread(target=kill_once_started).start()
    with ours, theirs, pytest.raises(SandboxError, match="without a result"):
        run(Bubblewrap(cache), "echo >&4; sleep 999", channel=theirs, collect=f": {mark}")


def test_an_output_over_its_limit_is_refused(sandbox):
    finished, _ = run(sandbox, "head -c 3000000 /dev/zero >/out/big", collect_mb=1)
    assert (finished.oversize, finished.collected) == (True, False)


def test_the_channel_carries_bytes_both_ways(sandbox):
    ours, theirs = socket.socketpair()
    answering = threading.Thread(target=lambda: ours.sendall(ours.recv(100).upper()))
    answering.start()
    with ours, theirs:
        assert says(sandbox, "echo ping >&4; read -r answer <&3; echo $answer", channel=theirs) == "PING"
        answering.join()


def test_cancelling_kills_the_job_and_leaves_nothing(sandbox_kind):
    mark = f"{9000 + os.getpid()}.25"
    ours, theirs = socket.socketpair()
    with ours, theirs, open_cache() as cache, open_sandbox(cache, sandbox_kind) as sandbox:
        threading.Thread(target=lambda: (ours.recv(1), cache.cancellation.cancel())).start()
        with pytest.raises(CancelledError):
            run(sandbox, f"echo >&4; sleep {mark}", channel=theirs)
        assert not processes_with(f"sleep {mark}")
        if sandbox_kind == "docker":
            listing = ["docker", "ps", "-aq", "--filter", f"label=assay.owner={cache.owner}"]
            assert subprocess.run(listing, capture_output=True, check=True).stdout == b""
    assert not cache.scratch.exists()
