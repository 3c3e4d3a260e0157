"""Release calendars, and the script that extends them, against made-up lists on loopback."""

import json
import runpy
import sys
import threading
from datetime import date
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from assay.ecosystems.calendars import calendar

SCRIPT = Path(__file__).parents[2] / "scripts/refresh_releases.py"
PUBLISHED = {
    "python": json.dumps(
        {
            name: {"first_release": day}
            for name, day in {
                "3.3": "2999-10",
                "3.2": "2002-02-02",
                "3.1": "2001-09-09",
                "2.7": "2000",
            }.items()
        }
    ),
    "node": '{"v0.10": {"start": "2000-01-01"}, "v2": {"lts": "2002-02-02"}, "v3": {"start": "2003-03-03"}}',
    "go": '<h2 id="go1.2.0">go1.2.0 (released 2002-02-02)</h2><p>go1.2.1 (released 2002-03-03)</p>',
    "rust": "a/2002-02-02/channel-rust-1.2.0.toml\na/2002-01-30/channel-rust-1.2.0.toml\n"
    "a/2003-03-03/channel-rust-1.3.0-beta.toml",
    "jdk": '{"available_lts_releases": [11]}',
}
LISTED = {"1": "2001-01-01"}


@pytest.mark.parametrize(
    ("toolchain", "day", "newest"),
    [
        ("go", "2012-01-01", 15),
        ("go", "2024-02-29", 21),
        ("go", "2024-03-01", 22),
        ("node", "2023-10-31", 18),
        ("node", "2023-11-01", 20),
        ("rust", "2024-05-01", 77),
        ("rust", "2024-05-02", 78),
    ],
)
def test_the_newest_release_of_a_day(toolchain, day, newest):
    assert calendar(toolchain).newest_on(date.fromisoformat(day)) == newest


@pytest.mark.parametrize(("toolchain", "days"), [("python", 365), ("node", 365), ("go", 182), ("rust", 42)])
def test_releases_keep_their_pace_after_the_last_one_listed(toolchain, days):
    known = calendar(toolchain)
    last, day = max(known.released.items())
    following = known.day_of(last + known.step)
    assert abs((following - day).days - days) <= 2
    assert known.newest_on(following) == last + known.step < known.newest_on(date.max)


@pytest.fixture
def refresh(tmp_path, monkeypatch):
    file = tmp_path / "releases.json"
    file.write_text(json.dumps({name: {"released": LISTED} for name in PUBLISHED}))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        mirror = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(sys, "argv", ["refresh", "--file", str(file), "--mirror", mirror])

        def run(published):
            for name, text in published.items():
                (tmp_path / name).write_text(text)
            runpy.run_path(str(SCRIPT), run_name="__main__")
            return {name: each["released"] for name, each in json.loads(file.read_text()).items()}

        yield run
        server.shutdown()


def test_a_refresh_adds_what_has_come_out_and_changes_no_date(refresh):
    expected = {name: LISTED | {"2": "2002-02-02"} for name in PUBLISHED}
    assert refresh(PUBLISHED) == expected | {"jdk": LISTED | {"11": "2018-09-01"}}


def test_a_list_in_another_format_is_named_and_nothing_is_written(refresh, tmp_path):
    with pytest.raises(SystemExit, match=r"/rust: .*lists no release"):
        refresh(PUBLISHED | {"rust": "<html>Moved</html>"})
    assert "2002" not in (tmp_path / "releases.json").read_text()
