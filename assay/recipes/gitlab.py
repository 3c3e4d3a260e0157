"""GitLab CI."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from assay.history import Snapshot
from assay.recipes import containers, files
from assay.recipes.drafts import MOST_LEGS, MOST_NESTING, SECRET, Draft, Script, combinations, substitute
from assay.recipes.recipe import Service
from assay.sandbox import WORK

FILE = re.compile(r"\.gitlab-ci\.ya?ml")
INHERITED = ("image", "services", "before_script")
MOST_PARTS = 1000  # files that are included; templates that one job extends; lines that it refers to


def drafts(root: Snapshot, path: str) -> Iterator[Draft]:
    document = _with_includes(root, path)
    defaults = {key: document[key] for key in INHERITED if key in document} | files.table(document, "default")
    for name in document:
        job = defaults | _extended(document, name)
        if name.startswith(".") or "script" not in job:
            continue
        matrices = (combinations(files.table(each)) for each in files.items(job, "parallel", "matrix"))
        for leg in list(islice(chain.from_iterable(matrices), MOST_LEGS)) or [{}]:
            variables = dict.fromkeys(files.table(job, "secrets"), SECRET)
            for key, value in (_variables(document) | _variables(job) | files.scalars(leg)).items():
                variables[key] = substitute(value, {"CI_PROJECT_DIR": WORK, **variables})
            lines = _lines(document, [job.get("before_script"), job["script"]])
            draft = Draft(path, name, list(map(Script, lines)), variables, one_shell=True)
            draft.add_image(substitute(_image(job.get("image")), variables))
            for entry in files.items(job, "services"):
                draft.services += _service(entry, variables)
            yield draft


def _with_includes(root: Snapshot, path: str) -> dict[str, Any]:
    """Only the repository's own files. The file that includes another outranks it."""
    paths, whole = [path], dict[str, Any]()
    for each in islice(paths, MOST_LEGS):
        document = files.yaml(root, each)
        named = (
            files.string(entry) or files.string(entry, "local") for entry in files.items(document, "include")
        )
        paths += [found for name in named if (found := name.lstrip("/")) in root.files]
        whole = _merged(document, whole)
    return whole


def _extended(document: dict[str, Any], name: str) -> dict[str, Any]:
    job, waiting = dict[str, Any](), [name]
    for _ in range(4 * MOST_NESTING):
        if waiting:
            template = files.table(document, waiting.pop())
            job = _merged(template, job)
            waiting += files.strings(template, "extends")
    return job


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = {key: files.table(under, key) | over[key] for key in over if files.table(over, key)}
    return under | over | both


def _lines(document: dict[str, Any], waiting: list[Any]) -> Iterator[str]:
    """A list that names a job's key is a `!reference`."""
    for _ in range(MOST_PARTS):
        if not waiting:
            return
        line = waiting.pop(0)
        if isinstance(line, str):
            yield line
        elif isinstance(line, list):
            keys = files.strings(line)
            referred = files.dig(document, *keys) if len(keys) == len(line) > 1 else None
            waiting[:0] = [referred] if referred else line


def _variables(holder: dict[str, Any]) -> dict[str, str]:
    declared = files.table(holder, "variables")
    return {name: files.string(value) or files.string(value, "value") for name, value in declared.items()}


def _image(entry: Any) -> str:
    return files.string(entry) or files.string(entry, "name")


def _service(entry: Any, variables: dict[str, str]) -> list[Service]:
    """It gets the job's variables too, and two host names from its image's."""
    image = substitute(_image(entry), variables)
    name = image.partition(":")[0]
    aliases = re.findall(r"[\w.-]+", files.string(entry, "alias"))
    return containers.from_image(
        image,
        [*aliases, name.replace("/", "-"), name.replace("/", "__")],
        variables=variables
        | {key: substitute(value, variables) for key, value in _variables(files.table(entry)).items()},
        arguments=containers.arguments_of(files.dig(entry, "command")),
    )
