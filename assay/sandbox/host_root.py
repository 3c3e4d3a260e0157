"""The root file system that bubblewrap shows: the host's programs and libraries, and little else."""

from pathlib import Path

from assay.sandbox.protocol import HOME, HOST_NAME, USER_ID

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
SETTINGS = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "protocols", "services"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "ca-certificates"),
)
ONLINE_SETTINGS = ("resolv.conf", "hosts")
# A release of the project under test, or an undeclared dependency, could be in any of these.
MASKED = (
    *("local", "src", "lib*/python*/*-packages", "share/python-wheels", "lib/node_modules", "share/nodejs"),
    *("share/java", "share/maven-repo", "share/gocode", "share/cargo"),
)
GENERATED = {
    "passwd": f"root:x:0:0::/root:/bin/sh\nassay:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n",
    "group": f"root:x:0:\nassay:x:{USER_ID}:\n",
    "hosts": f"127.0.0.1 localhost {HOST_NAME}\n::1 localhost ip6-localhost ip6-loopback\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}


class HostRoot:
    def __init__(self, scratch: Path) -> None:
        self._generated = scratch / "etc"
        self._generated.mkdir(exist_ok=True)
        for name, text in GENERATED.items():
            (self._generated / name).write_text(text)
        self._system = _system_arguments()

    def arguments(self, online: bool) -> list[str]:
        sources = {name: f"{self._generated}/{name}" for name in GENERATED}
        sources |= {name: f"/etc/{name}" for name in (*SETTINGS, *(ONLINE_SETTINGS if online else ()))}
        binds = [
            word for name, source in sources.items() for word in ("--ro-bind-try", source, f"/etc/{name}")
        ]
        return [*self._system, *binds]


def _system_arguments() -> list[str]:
    arguments = []
    for folder in map(Path, SYSTEM):
        if folder.is_symlink():
            arguments += ["--symlink", str(folder.readlink()), str(folder)]
        elif folder.is_dir():
            arguments += ["--ro-bind", str(folder), str(folder)]
    found = {
        folder.resolve() for pattern in MASKED for folder in Path("/usr").glob(pattern) if folder.is_dir()
    }
    for folder in sorted(found):
        if folder.is_relative_to("/usr") and found.isdisjoint(folder.parents):
            arguments += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
    return arguments
