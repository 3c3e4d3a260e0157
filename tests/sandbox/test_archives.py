import io
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.errors import SandboxError
from assay.sandbox import unpack_into
from assay.sandbox.streams import DriverOutput


def archive(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, kind, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, link
            tar.addfile(member)
    buffer.seek(0)
    return buffer


@pytest.mark.parametrize(
    "members",
    [
        [("../outside/file", tarfile.REGTYPE, "")],
        [("door", tarfile.SYMTYPE, "../outside"), ("door/file", tarfile.REGTYPE, "")],
        [("copy", tarfile.LNKTYPE, "../outside/file")],
        [("door", tarfile.SYMTYPE, "../outside"), ("copy", tarfile.LNKTYPE, "door/file")],
    ],
)
def test_an_archive_cannot_reach_outside_its_folder(tmp_path, members):
    for name in ("inside", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "outside/file").write_text("kept")
    with pytest.raises(SandboxError):
        unpack_into(archive(*members), tmp_path / "inside")
    assert (tmp_path / "outside/file").read_text() == "kept"


def test_a_file_replaces_a_link_instead_of_following_it(tmp_path):
    (tmp_path / "inside").mkdir()
    (tmp_path / "target").write_text("kept")
    unpack_into(archive(("a", tarfile.SYMTYPE, "../target"), ("a", tarfile.REGTYPE, "")), tmp_path / "inside")
    assert (tmp_path / "target").read_text() == "kept"


@settings(derandomize=True, deadline=None)
@given(traffic=st.binary(), output=st.binary(), size=st.integers(1, 30))
def test_the_status_is_found_wherever_the_stream_is_cut(traffic, output, size):
    collected = io.BytesIO()
    reply = DriverOutput(b".assay-marker", None, collected)
    stream = b"\n" + traffic + b".assay-marker3 disk\n" + output
    for start in range(0, len(stream), size):
        reply.feed(stream[start : start + size])
    assert (reply.status, collected.getvalue()) == (["3", "disk"], output)
