"""A task's `environment` folder: a Dockerfile made from the lock, and what it copies. None is the fix."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import jinja2

from assay import toolchains
from assay.cache import Cache
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import HELPERS, SCRIPTS, TOOLCHAIN, Step
from assay.environments import step_job
from assay.environments.builder import BUILD_LIMITS, BUILD_VARIABLES
from assay.environments.network import CERTIFICATES, certificate_variables
from assay.exchange.harbor import vendoring
from assay.exchange.harbor.inside.container import PRIVATE
from assay.exchange.harbor.jobs import Files, job_folder, placeholder, record_check, toolchain_layers, within
from assay.exchange.harbor.verifier import run_module
from assay.history import ObjectStore
from assay.records.lock import CondaPackage, Lock
from assay.records.sandbox import Root
from assay.records.task import Task
from assay.sandbox import OUT
from assay.sandbox.docker.images import DEFAULT_PACKAGES, root_recipe
from assay.toolchains.conda import WORKER
from assay.trials.tool_sandbox import git_folder

_PROGRAM = "assay.exchange.harbor.inside.image"
_PYTHON = "3.12"  # the verifier's
_PLATFORMS = {"linux-64": "linux/amd64", "linux-aarch64": "linux/arm64"}
_INDEX_ARGUMENTS = ("UV_DEFAULT_INDEX", "UV_INDEX", "GOPROXY", "GOSUMDB", "NPM_CONFIG_REGISTRY")
_INSTALL_CONDA = f"""\
for request; do
  sed "s|@CHANNEL@|$CHANNEL|" "$request" | PYTHONPATH=/fetch/rattler python3 /fetch/{WORKER.name} || exit
done
"""
_STAGE = re.compile(r"^\s*FROM\s.*?(?:\s+AS\s+(\S+))?[ \t]*$", re.I | re.M)


def shared_files(
    cache: Cache, lock: Lock, requirements: Sequence[str], base: str, certificates: bytes | None
) -> Files:
    """What tasks with one lock have in common, so that their images share its layers."""
    step, finish = ECOSYSTEMS[lock.ecosystem].build(lock), _finishing(lock)
    layers = (*toolchain_layers(lock), *((placeholder(HELPERS),) if step.helpers else ()))
    variables = {**BUILD_VARIABLES, **dict.fromkeys(certificate_variables(), f"{SCRIPTS}/{CERTIFICATES}")}
    helpers = toolchains.solve(cache, step.helpers) if step.helpers else ()
    python = toolchains.solve(cache, [f"python {_PYTHON}.*"])
    fetching = {
        "install.sh": _INSTALL_CONDA.encode(),
        "python.json": _conda_request(python, f"{PRIVATE}/python", lock.platform),
        WORKER.name: WORKER.read_bytes(),
        "requirements.txt": "".join(f"{line}\n" for line in requirements).encode(),
        **({CERTIFICATES: certificates} if certificates else {}),
    }
    return {
        "Dockerfile": dockerfile(lock, base).encode(),
        **within("fetch", fetching),
        "conda/toolchain.json": _conda_request(lock.toolchain, TOOLCHAIN, lock.platform),
        "conda/helpers.json": _conda_request(helpers, HELPERS, lock.platform),
        **within("library", vendoring.sources([_PROGRAM])),
        **within("finish", job_folder(step_job(finish, BUILD_LIMITS, lock, ()) if finish else None)),
        **within(
            "lock", job_folder(replace(step_job(step, BUILD_LIMITS, lock, layers), variables=variables))
        ),
    }


def starting_files(cache: Cache, store: ObjectStore, task: Task, lock: Lock, tree: str) -> Files:
    """Made from the starting tree alone."""
    idle = task.model_copy(update={"test_tree": tree, "command": f"env -0 >{OUT}/variables"})
    install, activate = record_check(cache, store, idle, lock, tree)
    files = {
        "tree.tar": store.archive(tree),
        "git.tar": git_folder(store, tree)(),
        **within("install", job_folder(install, installs=True)),
        **within("activate", job_folder(activate)),
    }
    return within("start", files)


def _finishing(lock: Lock) -> Step | None:
    return ECOSYSTEMS[lock.ecosystem].finish_toolchain() if lock.toolchain else None


def _conda_request(packages: Sequence[CondaPackage], prefix: str, platform: str) -> bytes:
    request = {
        "channel": "@CHANNEL@",
        "platform": platform,
        "cache": "/fetch/cache",
        "folder": prefix,
        "prefix": None,
        "packages": [package.model_dump() for package in packages],
    }
    return json.dumps(request, indent=1).encode()


def dockerfile(lock: Lock, base: str) -> str:
    platform = f"--platform={_PLATFORMS[lock.platform]}"
    templates = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    return templates.from_string(Path(__file__).with_name("Dockerfile.jinja").read_text()).render(
        base=base,
        platform=platform,
        root=_root(lock.root, platform).strip(),
        own_root=_named_stage(lock.root.dockerfile)[0] if lock.root.dockerfile else "",
        rattler=metadata.version("py-rattler"),
        python=_PYTHON,
        private=PRIVATE,
        image=run_module(_PROGRAM, f"{PRIVATE}/library"),
        index_arguments=_INDEX_ARGUMENTS,
        finishes=_finishing(lock) is not None,
    )


def _root(root: Root, platform: str) -> str:
    if root.dockerfile:
        return root_recipe(f"{_named_stage(root.dockerfile)[1]} AS assay-root", root.system_packages)
    if root.image:
        return root_recipe(f"{platform} {root.image} AS assay-root", root.system_packages)
    return root_recipe(f"{platform} ${{BASE}} AS assay-root", (*DEFAULT_PACKAGES, *root.system_packages))


def _named_stage(text: str) -> tuple[str, str]:
    """The user's Dockerfile with a name for its last stage, and that name."""
    *_, last = _STAGE.finditer(text)
    if last[1]:
        return text, last[1]
    return f"{text[: last.end()]} AS own-root{text[last.end() :]}", "own-root"
