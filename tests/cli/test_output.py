import os
import subprocess
import sys

import pytest

from tests.conftest import PROJECT

SUITE = PROJECT / "fixtures/stored/1/suite"


@pytest.mark.parametrize(("arguments", "code"), [(["report", SUITE], 0), (["report", "absent"], 2)])
def test_a_reader_that_leaves_changes_no_exit_code(arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        command = [sys.executable, "-m", "assay", *arguments]
        done = subprocess.run(command, stdout=closed, stderr=closed if code else subprocess.PIPE)
    assert (done.returncode, done.stderr or b"") == (code, b"")


@pytest.mark.extended
@pytest.mark.parametrize("out", ["/proc/absent/out", "file/out"])  # not even root can write these
@pytest.mark.parametrize("command", ["mine", "export"])
def test_an_out_that_cannot_be_written_is_bad_input(run_assay, fixture_repository, tmp_path, command, out):
    (tmp_path / "file").touch()
    source = [fixture_repository] if command == "mine" else ["swebench", SUITE]
    done = run_assay(command, *source, "--out", out, cwd=tmp_path, expect=2)
    assert out in done.stderr
