"""The root file system that bubblewrap shows: the host's programs and libraries, and little else."""

from pathlib import Path

from assay.config.registry import Registry
from assay.sandbox.protocol import HOME, HOST_NAME, USER_ID

# Anything else in /usr is somebody's own, such as npm's logins in /usr/etc or an application in /usr/app.
SHOWN = ("bin", "sbin", "lib*", "include", "share", "*-linux*")
SYSTEM = ("bin", "sbin", "lib", "lib32", "lib64")
SETTINGS = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "protocols", "services"),
    # Bundles and not their folders, where servers' private keys are often put.
    *("ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt", "ssl/cert.pem", "ssl/openssl.cnf"),
    *("pki/ca-trust/extracted", "ca-certificates/extracted"),
)
# Settings that may hold a login or a proxy. Each ecosystem declares its own, and where its packages lie.
PRIVATE = (
    *("lib/credstore*", "lib/environment.d", "lib/systemd/system*"),
    *("share/*conda*", "share/containers", "share/rhel"),
)
GENERATED = {
    "passwd": f"root:x:0:0::/root:/bin/sh\nassay:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n",
    "group": f"root:x:0:\nassay:x:{USER_ID}:\n",
    "hosts": f"127.0.0.1 localhost {HOST_NAME}\n::1 localhost ip6-localhost ip6-loopback\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}


def arguments(scratch: Path) -> list[str]:
    (generated := scratch / "etc").mkdir(exist_ok=True)
    for name, text in GENERATED.items():
        (generated / name).write_text(text)
    sources = {name: f"{generated}/{name}" for name in GENERATED} | {
        name: f"/etc/{name}" for name in SETTINGS
    }
    binds = [word for name, source in sources.items() for word in ("--ro-bind-try", source, f"/etc/{name}")]
    return [*system_arguments(), *binds]


def hosts_arguments(folder: Path, names: tuple[str, ...]) -> list[str]:
    """They go after `arguments`, whose file they cover."""
    (folder / "hosts").write_text(GENERATED["hosts"] + "".join(f"127.0.0.1 {name}\n" for name in names))
    return ["--ro-bind", str(folder / "hosts"), "/etc/hosts"]


def system_arguments(root: Path = Path("/")) -> list[str]:
    """Mounts that show the system which the host has at `root`."""

    def inside(path: Path) -> str:
        return str("/" / path.relative_to(root))

    usr = root / "usr"
    shown = sorted({path for pattern in SHOWN for path in usr.glob(pattern)})
    mounts = ["--dir", "/usr/local"]
    for folder in (*shown, *(root / name for name in SYSTEM)):
        if folder.is_symlink():
            mounts += ["--symlink", str(folder.readlink()), inside(folder)]
        elif folder.is_dir():
            mounts += ["--ro-bind", str(folder), inside(folder)]
    declared = (glob for each in Registry().values() for glob in each.host_packages + each.host_credentials)
    found = {
        path.resolve() for pattern in (*declared, *PRIVATE) for path in usr.glob(pattern) if path.is_dir()
    }
    for path in sorted(found):
        if not set(shown).isdisjoint(path.parents) and found.isdisjoint(path.parents):
            mounts += ["--tmpfs", inside(path), "--remount-ro", inside(path)]
    return mounts
