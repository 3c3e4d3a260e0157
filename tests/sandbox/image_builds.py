"""What every engine's image builds must do."""

import io
import socket
import uuid

import pytest

from assay.errors import InputError
from assay.records.sandbox import Root
from assay.sandbox import Job
from assay.sandbox.protocol import PROBE


def check_image_builds(sandbox, engine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        direct = f"timeout 20 git ls-remote http://{address}/{uuid.uuid4().hex}"
        relayed = f"no_proxy= NO_PROXY= {direct}"
        attempts = f"{direct}; {relayed}; {relayed.replace('http:', 'https:')}"
        start = f"FROM {sandbox.info.image}\n"
        root = Root(dockerfile=f"{start}RUN ({attempts}) 2>/seen; true\n", system_packages=("hello",))
        log = sandbox.run(Job("cat /seen; hello", PROBE, root=root), io.BytesIO()).log
        engine.api.remove_image(sandbox.image(root).id, force=True)
        with pytest.raises(
            InputError, match=f"(?s)failed to build.*{address}: .* may not reach this machine"
        ):
            sandbox.image(Root(dockerfile=f"{start}RUN {relayed}\n"))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    unconnected, plain, tunnelled, greeting = log.splitlines()
    assert "Failed to connect" in unconnected
    assert plain.endswith("403")
    assert "403" in tunnelled.rpartition("': ")[2]
    assert greeting == "Hello, world!"
