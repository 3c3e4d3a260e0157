import json
import socket
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from assay.gateway.inside import relay
from assay.gateway.scripted.script import Say


def test_the_relay_keeps_concurrent_large_calls_apart(rig):
    rig = rig(lambda question: Say(question.body["messages"][0]["content"]))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with rig.gateway.channel() as channel:
        start = f"exec {sys.executable} -IS {relay.__file__} {port} 3<&0 4>&1"
        subprocess.run(["sh", "-c", start], stdin=channel, stdout=channel, check=True)

    def echo(message):
        body = json.dumps({"model": "m", "messages": [{"content": message}]}).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}/chat/completions", body) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]

    messages = [letter * 2_000_000 for letter in "abcdef"]
    with ThreadPoolExecutor(len(messages)) as pool:
        assert list(pool.map(echo, messages)) == messages


def test_a_broken_frame_ends_that_channel_alone(rig):
    rig = rig()
    with rig.gateway.channel() as channel:
        channel.sendall(b"\xff" * 8)
        assert channel.recv(1) == b""
    assert rig.chat()[0] == 200
