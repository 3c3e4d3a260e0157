"""CircleCI. Orbs are not in the repository, so their steps are unknown."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from assay.history import Snapshot
from assay.recipes import containers, files
from assay.recipes.drafts import MOST_LEGS, UNKNOWN, Draft, Script, bounded, combinations, replace_all

FILE = re.compile(r"\.circleci/config\.ya?ml")
PARAMETER = re.compile(r"<< ?(?:parameters\.([\w-]+)|pipeline\.[\w.-]+) ?>>")
MOST_STEPS = 200


def drafts(root: Snapshot, path: str) -> Iterator[Draft]:
    document = files.yaml(root, path)
    for name, job in files.table(document, "jobs").items():
        executor = files.string(job, "executor") or files.string(job, "executor", "name")
        machine = files.table(document, "executors", executor) | files.table(job)
        if "macos" in machine or executor.startswith("win"):
            continue
        for given in list(islice(_calls(document, name), MOST_LEGS)) or [{}]:
            values = _defaults(files.dig(document, "executors", executor)) | _defaults(job) | given
            values |= _filled(files.dig(job, "executor"), values)
            draft = Draft(path, name, variables=_environment(machine, values))
            for position, entry in enumerate(files.items(machine, "docker")):
                image, variables = _fill(files.string(entry, "image"), values), _environment(entry, values)
                if position == 0:
                    draft.add_image(image)
                    draft.variables = variables | draft.variables
                else:
                    arguments = containers.arguments_of(files.dig(entry, "command"))
                    hosts = [files.string(entry, "name")]
                    draft.services += containers.from_image(image, hosts, (), variables, arguments)
            draft.scripts += _scripts(document, files.items(job, "steps"), values)
            yield draft


def _calls(document: dict[str, Any], name: str) -> Iterator[dict[str, str]]:
    """The parameters that the workflows give a job."""
    for workflow in files.table(document, "workflows").values():
        for call in files.items(workflow, "jobs"):
            if given := files.table(call, name):
                legs = combinations(files.table(given, "matrix", "parameters"))
                yield from (files.scalars(given | leg) for leg in legs)


def _scripts(document: dict[str, Any], steps: list[Any], outer: dict[str, str]) -> Iterator[Script]:
    waiting = [(step, outer) for step in steps]
    for _ in range(MOST_STEPS):
        if not waiting:
            return
        step, values = waiting.pop(0)
        kind, body = next(iter(files.table(step).items()), (files.string(step), None))
        if kind == "run":
            text = _fill(files.string(body) or files.string(body, "command"), values)
            folder = _fill(files.string(body, "working_directory"), values)
            # The checkout is at ~/project, or at another folder of the home.
            yield Script(text, re.sub(r"^~/[^/]+/?", "", folder), _environment(body, values))
        elif command := files.table(document, "commands", kind):
            inner = _defaults(command) | _filled(body, values)
            waiting[:0] = [(each, inner) for each in files.items(command, "steps")]


def _defaults(holder: Any) -> dict[str, str]:
    declared = files.table(holder, "parameters")
    return {name: files.scalars(entry).get("default", UNKNOWN) for name, entry in declared.items()}


def _environment(holder: Any, values: dict[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in files.items(holder, "environment"):
        found |= _filled(entry, values)
    return found


def _filled(table: Any, values: dict[str, str]) -> dict[str, str]:
    return {name: bounded(_fill(value, values)) for name, value in files.scalars(table).items()}


def _fill(text: str, values: dict[str, str]) -> str:
    return replace_all(PARAMETER, lambda found: values.get(found[1], UNKNOWN), text)
