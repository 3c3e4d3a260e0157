"""Add new releases to assay/ecosystems/releases.json, from what their makers publish.

A listed date is never changed, as commits that were mined by it would get other toolchains.
"""

import argparse
import json
import re
import sys
import urllib.request
from collections.abc import Callable
from datetime import date
from pathlib import Path

from assay.ecosystems.calendars import RELEASES


def python(text: str) -> dict[int, str]:
    cycles = json.loads(text).items()
    return {int(name[2:]): cycle["first_release"] for name, cycle in cycles if name.startswith("3.")}


def node(text: str) -> dict[int, str]:
    return {int(name[1:]): series["lts"] for name, series in json.loads(text).items() if series.get("lts")}


def go(text: str) -> dict[int, str]:
    return {int(minor): day for minor, day in re.findall(r"go1\.(\d+)(?:\.0)?\s+\(released ([\d-]+)\)", text)}


def rust(text: str) -> dict[int, str]:
    """A release that was staged early is listed twice, and the later day is its own."""
    found = re.findall(r"/(\d{4}-\d\d-\d\d)/channel-rust-1\.(\d+)\.0\.toml", text)
    return {int(minor): day for day, minor in sorted(found)}


def jdk(text: str) -> dict[int, str]:
    """The list has no dates. Since JDK 10, of March 2018, there is a release each March and September."""
    numbers = json.loads(text)["available_lts_releases"]
    return {number: f"{2013 + number // 2}-{'09' if number % 2 else '03'}-01" for number in numbers}


SOURCES: dict[str, tuple[str, Callable[[str], dict[int, str]]]] = {
    "python": ("https://peps.python.org/api/release-cycle.json", python),
    "node": ("https://raw.githubusercontent.com/nodejs/Release/main/schedule.json", node),
    "go": ("https://go.dev/doc/devel/release", go),
    "rust": ("https://static.rust-lang.org/manifests.txt", rust),
    "jdk": ("https://api.adoptium.net/v3/info/available_releases", jdk),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, default=RELEASES)
    parser.add_argument("--mirror", help="read each list from MIRROR/NAME, such as MIRROR/python")
    arguments = parser.parse_args()
    calendars = json.loads(arguments.file.read_bytes())
    for name, (url, read) in SOURCES.items():
        url = f"{arguments.mirror}/{name}" if arguments.mirror else url
        listed = calendars[name]["released"]
        last = max(map(int, listed))
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                published = read(response.read().decode())
            if not published:
                raise ValueError("it lists no release")
            for number, day in sorted(published.items()):
                if number > last and day <= str(date.today()):  # a planned date may yet move
                    listed[str(number)] = str(date.fromisoformat(day))
                    print(f"{name} {number}: {day}")
        except (OSError, ValueError, KeyError) as error:
            sys.exit(f"Could not read {url}: {error!r}. Nothing was written.")
    arguments.file.write_text(json.dumps(calendars, indent=2) + "\n")


if __name__ == "__main__":
    main()
