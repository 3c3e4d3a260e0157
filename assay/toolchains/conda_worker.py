"""Runs rattler for one request, read from standard input. A process can be killed; its threads cannot."""

import asyncio
import hashlib
import json
import os
import shutil
import sys
import threading
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import InvalidMatchSpecError, SolverError

EXIT_UNSOLVABLE = 4
# Fixed, so that a lock made on one machine installs on the next.
SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}


async def solve(request: dict[str, Any]) -> list[dict[str, object]]:
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in SYSTEM.items()
    ]
    solve_with = partial(
        rattler.solve,
        [request["channel"]],
        request["specs"],
        gateway=rattler.Gateway(cache_dir=Path(request["cache"], "index")),
        platforms=[request["platform"], "noarch"],
        virtual_packages=system,
    )
    day = datetime.fromisoformat(request["as_of"]) if "as_of" in request else None
    try:
        records = await solve_with(exclude_newer=day)
    except SolverError:
        if day is None:
            raise
        records = await solve_with(strategy="lowest-direct")
    return [
        {
            "name": record.name.normalized,
            "version": str(record.version),
            "build": str(record.build),
            "subdir": record.subdir,
            "file_name": record.file_name,
            "sha256": (record.sha256 or b"").hex(),
            "noarch": "python" if record.noarch.python else "generic" if record.noarch.generic else None,
        }
        for record in sorted(records, key=lambda record: record.name.normalized)
    ]


def is_sound(package: Path) -> bool:
    """Whether an unpacked package still matches its own list of files."""
    try:
        for listed in json.loads((package / "info/paths.json").read_bytes())["paths"]:
            path = package / listed["_path"]
            if listed["path_type"] == "hardlink" and "sha256" in listed and not path.is_symlink():
                with path.open("rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() != listed["sha256"]:
                        return False
            elif listed["path_type"] != "directory":
                path.lstat()
        json.loads((package / "info/index.json").read_bytes())
    except (OSError, ValueError, KeyError):
        return False
    return True


async def install(request: dict[str, Any]) -> None:
    # Toolchains are hard links to these files, so damage to one would come back with every install.
    for package in request["packages"]:
        unpacked = Path(request["cache"], "packages", "{name}-{version}-{build}".format_map(package))
        if unpacked.exists() and not is_sound(unpacked):
            shutil.rmtree(unpacked)
    channel = str(rattler.Channel(request["channel"]).base_url).rstrip("/")
    records = [
        rattler.RepoDataRecord(
            rattler.PackageRecord(
                package["name"],
                package["version"],
                rattler.BuildString(package["build"]),
                0,
                package["subdir"],
                noarch=package["noarch"],
                sha256=bytes.fromhex(package["sha256"]),
            ),
            package["file_name"],
            f"{channel}/{package['subdir']}/{package['file_name']}",
            channel,
        )
        for package in request["packages"]
    ]
    await rattler.install(
        records,
        request["folder"],
        cache_dir=Path(request["cache"], "packages"),
        platform=rattler.Subdir(request["platform"]),
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=request["prefix"],
    )
    # These records hold the channel's address, and nothing reads them again.
    for record in Path(request["folder"], "conda-meta").glob("*.json"):
        record.unlink()
    shutil.rmtree(Path(request["folder"], "share/doc"), ignore_errors=True)  # a third of a Rust toolchain


def exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> int:
    threading.Thread(target=exit_with, args=(os.getppid(),), daemon=True).start()
    request = json.load(sys.stdin)
    try:
        print(json.dumps(asyncio.run(solve(request) if "specs" in request else install(request))), flush=True)
    except Exception as error:  # noqa: BLE001 - rattler's errors share no base class
        print(error, file=sys.stderr, flush=True)
        return EXIT_UNSOLVABLE if isinstance(error, SolverError | InvalidMatchSpecError) else 1
    return 0


if __name__ == "__main__":
    os._exit(main())  # rattler's threads can crash an orderly shutdown
