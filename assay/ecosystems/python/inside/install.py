"""Make a writable virtual environment out of links to the read-only one, and install the projects in it."""

import glob
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from typing import Any, Dict, List

import editable  # type: ignore[import-not-found]

BUILD_WHEEL = """
import importlib, site, sys
fallback, output, backend = sys.argv[1:4]
sys.path[:1] = sys.argv[4:]
site.addsitedir(fallback)  # many a setup.py imports its own package, and with it the dependencies
module, _, attribute = backend.partition(":")
hooks = importlib.import_module(module)
for name in filter(None, attribute.split(".")):
    hooks = getattr(hooks, name)
hooks.build_wheel(output)
"""
# Quicker to compile, and with what compilers allowed before GCC 10 and 14.
COMPILER_FLAGS = (
    " -O1 -g0 -fcommon -Wno-error=implicit-function-declaration -Wno-error=implicit-int"
    " -Wno-error=incompatible-pointer-types -Wno-error=int-conversion"
)


def mirror(source: str, target: str) -> str:
    """Returns the new site-packages."""
    site = os.path.join("lib", "python{}.{}".format(*sys.version_info), "site-packages")
    for folder in ("bin", site):
        os.makedirs(os.path.join(target, folder))
    for folder in ("bin", site, ""):
        for name in os.listdir(os.path.join(source, folder)):
            link = os.path.join(target, folder, name)
            if name == "lib64":
                os.symlink("lib", link)
            elif name == "share":
                shutil.copytree(os.path.join(source, name), link)  # projects add data files to it
            elif not os.path.lexists(link):
                os.symlink(os.path.join(source, folder, name), link)
    return os.path.join(target, site)


def tag_work_tree(version: str) -> None:
    """For version tools that will only read a real tag."""
    git = "git -c user.name=assay -c user.email=assay@localhost"
    script = 'git init -q && git add -Af && {0} commit -qm tree && {0} tag -am tag "$1"'.format(git)
    subprocess.call(["sh", "-c", script + ' && {} tag -am tag "v$1"'.format(git), "sh", version])


def build_wheel(builder: str, site: str, project: str, backend: str, backend_path: List[str]) -> str:
    output = tempfile.mkdtemp()
    command = [os.path.join(builder, "bin", "python"), "-c", BUILD_WHEEL, site, output, backend]
    variables = dict(
        os.environ, PATH=os.path.join(builder, "bin") + ":" + os.environ["PATH"], PIP_NO_INDEX="1"
    )
    # With Python's own, which a recent setuptools would otherwise leave out.
    variables.setdefault("CFLAGS", (sysconfig.get_config_var("CFLAGS") or "") + COMPILER_FLAGS)
    if subprocess.call(
        command + [os.path.join(project, path) for path in backend_path], cwd=project, env=variables
    ):
        sys.exit(1)
    return glob.glob(os.path.join(output, "*.whl"))[0]


def main(request: Dict[str, Any]) -> None:
    venv, builder = (os.path.join(request["state"], name) for name in ("venv", "build"))
    site = mirror(os.path.join(request["environment"], "venv"), venv)
    os.symlink(os.path.join(request["environment"], "build"), builder)
    products = [venv]
    with open(os.path.join(site, "assay-work-tree.pth"), "w") as paths:
        paths.write("".join(path + "\n" for path in request["paths"]))
    tracked = [editable.sources(project) for project, _, _ in request["projects"]]
    if "ASSAY_GIT_TAG" in os.environ:
        tag_work_tree(os.environ["ASSAY_GIT_TAG"])
    for (project, backend, backend_path), sources in zip(request["projects"], tracked):  # noqa: B905
        wheel = build_wheel(builder, site, project, backend, backend_path)
        generated, reusable = editable.install(wheel, sources, project, venv, site)
        products += generated
        if not reusable:
            editable.write(request["only_this_tree"], b"")
            products.append(request["only_this_tree"])
    editable.write(
        request["products"], b"\0".join(os.fsencode(path.lstrip("/")) for path in sorted(set(products)))
    )


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        main(json.load(file))
