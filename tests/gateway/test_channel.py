import json
import socket
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from assay.gateway.scripted.script import Say
from assay.sandbox.network.channel import forwarder


def test_the_forwarder_keeps_concurrent_large_calls_apart(rig, tmp_path):
    rig = rig(lambda question: Say(question.body["messages"][0]["content"]))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    (tmp_path / "forward.pl").write_bytes(forwarder())

    def echo(message):
        body = json.dumps({"model": "m", "messages": [{"content": message}]}).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}/chat/completions", body) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]

    messages = [letter * 2_000_000 for letter in "abcdef"]
    with rig.gateway.channel() as channel, ThreadPoolExecutor(len(messages)) as pool:
        start = f"exec perl forward.pl 127.0.0.1:{port} 3<&0 4>&1"
        subprocess.run(["sh", "-c", start], stdin=channel, stdout=channel, cwd=tmp_path, check=True)
        assert list(pool.map(echo, messages)) == messages


def test_a_broken_frame_ends_that_channel_alone(rig):
    rig = rig()
    with rig.gateway.channel() as channel:
        channel.sendall(b"\xff" * 8)
        assert channel.recv(1) == b""
    assert rig.chat()[0] == 200
