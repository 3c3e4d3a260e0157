"""A scheduler on another host needs TLS."""

import socket

import pytest

from assay.errors import InputError
from assay.progress import Progress
from assay.workers.cluster.client import check_address, open_client


@pytest.mark.parametrize(
    "address", ["tcp://192.0.2.1:1", "dask.example:1", "ws://[2001:db8::1]:1", "127.0.0.1.5:1"]
)
def test_a_plain_address_of_another_host_is_refused(address):
    with pytest.raises(InputError, match="does not use TLS"):
        check_address(address)


@pytest.mark.parametrize(
    "address", ["tls://192.0.2.1:1", "wss://dask.example:1", "localhost:1", "tcp://[::1]:1"]
)
def test_tls_and_loopback_are_allowed(address):
    assert check_address(address) is None


def test_the_refusal_comes_before_any_connection():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        # A spelling of this listener's address that Assay does not know for loopback.
        address = f"tcp://0x7f000001:{listener.getsockname()[1]}"
        with pytest.raises(InputError, match="does not use TLS"), open_client(address, Progress()):
            pass
        with pytest.raises(BlockingIOError):
            listener.accept()
