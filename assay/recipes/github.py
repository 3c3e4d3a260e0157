"""GitHub Actions."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from assay.history import Snapshot
from assay.recipes import containers, files
from assay.recipes.drafts import MOST_LEGS, UNKNOWN, Draft, Script, combinations, is_known, known
from assay.recipes.expressions import Contexts, may_hold, render
from assay.recipes.recipe import Service
from assay.sandbox import WORK

FILE = re.compile(r"\.github/workflows/[^/]*\.ya?ml")
OTHER_SYSTEM = re.compile(r"windows|macos", re.I)
MOST_STEPS = 200  # of one job, with those of the actions that it calls
MACHINE = {"runner": {"os": "Linux", "temp": "/tmp"}, "github": {"workspace": WORK}}


def drafts(root: Snapshot, path: str) -> Iterator[Draft]:
    workflow = files.yaml(root, path)
    inputs = _defaults(files.table(workflow, "on", "workflow_call", "inputs"))
    for name, job in files.table(workflow, "jobs").items():
        for leg in _legs(files.table(job, "strategy", "matrix")):
            contexts: dict[str, Any] = {**MACHINE, "matrix": leg, "inputs": inputs, "env": {}}
            for holder in (workflow, files.dig(job, "container"), job):
                contexts["env"] |= _rendered(holder, "env", contexts)
            system = render(" ".join(files.strings(job, "runs-on")), contexts)
            if OTHER_SYSTEM.search(system) or not may_hold(files.string(job, "if"), contexts):
                continue
            draft = Draft(path, name, variables=contexts["env"])
            container = render(_image(files.dig(job, "container")), contexts)
            draft.add_image(container)
            for host, service in files.table(job, "services").items():
                draft.services += containers.from_image(
                    render(_image(service), contexts),
                    [host],
                    [render(port, contexts) for port in files.strings(service, "ports")],
                    _rendered(service, "env", contexts),
                )
            folders = (files.string(each, "defaults", "run", "working-directory") for each in (job, workflow))
            _add_steps(draft, root, files.items(job, "steps"), contexts, next(filter(None, folders), ""))
            yield draft


def _legs(matrix: dict[str, Any]) -> list[dict[str, Any]]:
    axes = {name: values for name, values in matrix.items() if name not in ("include", "exclude")}
    excluded = [files.table(entry) for entry in files.items(matrix, "exclude")[: 4 * MOST_LEGS]]
    legs = [
        leg
        for leg in islice(combinations(axes), 8 * MOST_LEGS)
        if axes and not any(entry.items() <= leg.items() for entry in excluded)
    ]
    added = []
    for entry in map(files.table, files.items(matrix, "include")[: 4 * MOST_LEGS]):
        fitting = [leg for leg in legs if all(leg[name] == entry[name] for name in entry.keys() & axes)]
        for leg in fitting:
            leg.update(entry)
        if not fitting:
            added.append(entry)
    every = [*legs, *added] or [{}]
    return sorted(every, key=lambda leg: bool(OTHER_SYSTEM.search(_leg_text(leg))))[:MOST_LEGS]


def _leg_text(leg: dict[str, Any]) -> str:
    return " ".join(files.scalars(leg).values())


def _add_steps(draft: Draft, root: Snapshot, steps: list[Any], outer: Contexts, usual_folder: str) -> None:
    waiting = [(step, outer) for step in steps]
    for _ in range(MOST_STEPS):
        if not waiting:
            return
        step, contexts = waiting.pop(0)
        variables = _rendered(step, "env", contexts)
        contexts = {**contexts, "env": contexts["env"] | variables}
        if not may_hold(files.string(step, "if"), contexts):
            continue
        action, given = files.string(step, "uses"), _rendered(step, "with", contexts)
        if action.startswith("./"):
            found = files.yaml(root, f"{action}/action.yml") or files.yaml(root, f"{action}/action.yaml")
            inner = {**contexts, "inputs": _defaults(files.table(found, "inputs")) | given}
            waiting[:0] = [(each, inner) for each in files.items(found, "runs", "steps")]
            continue
        _add_action(draft, action, given)
        text = render(files.string(step, "run"), contexts) or given.get("run") or given.get("command")
        folder = render(files.string(step, "working-directory") or usual_folder, contexts)
        is_shell = not re.match(r"python|pwsh|powershell|cmd|node|perl", files.string(step, "shell"))
        if text and is_shell and is_known(folder):
            draft.scripts.append(Script(text, folder, variables | _beyond(contexts, outer)))


def _beyond(inner: Contexts, outer: Contexts) -> dict[str, str]:
    """The variables that the step of a composite action inherits from its caller."""
    return {name: value for name, value in inner["env"].items() if outer["env"].get(name) != value}


def _add_action(draft: Draft, action: str, given: dict[str, str]) -> None:
    name, _, release = action.lower().partition("@")
    for key, value in given.items():
        draft.add_version(key.removesuffix("-version"), value)
    if "toolchain" in name:
        draft.add_version("rust", given.get("toolchain", release if "." in release else ""))
    if re.search(r"\bapt\b", name):
        draft.system_packages += given.get("packages", "").split()
    if kind := containers.kind_of(name.partition("/")[2]):
        versions = (value for key, value in given.items() if key.endswith("version"))
        version = containers.version_in(next(versions, ""))
        draft.services.append(Service(kind, version=version, variables=known(given)))


def _image(container: Any) -> str:
    return files.string(container) or files.string(container, "image")


def _defaults(inputs: dict[str, Any]) -> dict[str, str]:
    return {name: files.scalars(entry).get("default", UNKNOWN) for name, entry in inputs.items()}


def _rendered(holder: Any, key: str, contexts: Contexts) -> dict[str, str]:
    return {name: render(value, contexts) for name, value in files.scalars(holder, key).items()}
