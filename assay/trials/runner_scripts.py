"""The scripts that a test command calls. They write the report, so they are put back too."""

import posixpath
import re
from collections.abc import Iterator

from assay.ecosystems.paths import literal
from assay.ecosystems.report import without_build
from assay.history import ObjectStore, Snapshot
from assay.records.task import Task

_THROUGH_A_SCRIPT = "assay-unittest"
_SEPARATOR = re.compile(r"[;&|(){}`\n]")
_COMMENT = re.compile(r"(^|\s)#.*")
# What may stand before the script: a keyword, a variable, an option, a wrapper or an interpreter.
_LEADS = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|[.!]|if|then|else|do|exec|env|time|timeout|source|xvfb-run|run"
    rf"|{_THROUGH_A_SCRIPT}"
    r"|(.*/)?((ba|da|z|k)?sh|python[\d.]*|node|deno|bun|perl|ruby|php|lua[\d.]*|Rscript|pwsh|uv|bundle)"
)


def with_runner_scripts(store: ObjectStore, task: Task) -> Task:
    """As if `runner_globs` had named them. One that the real fix changes is the tool's to change too."""
    if task.report_format != "junit" and _THROUGH_A_SCRIPT not in task.command:
        return task
    tree = Snapshot(store, task.test_tree, task.project)
    fixed = {delta.path for delta in store.compare(task.test_tree, task.solution_tree)}
    scripts = [path for path in _called(tree, without_build(task.command)) if path not in fixed]
    for script in scripts:  # it grows, by the scripts beside these that they call in turn
        folder = posixpath.dirname(script)
        if folder not in ("", task.project):
            text = Snapshot(store, task.test_tree).text(script)
            called = (path for path in _called(tree, text, folder) if posixpath.dirname(path) == folder)
            scripts += [path for path in called if path not in fixed and path not in scripts]
    mixed = task.protected.mixed | {literal(path): "custom" for path in scripts}
    return task.model_copy(update={"protected": task.protected.model_copy(update={"mixed": mixed})})


def _called(tree: Snapshot, script: str, home: str | None = None) -> Iterator[str]:
    """The files that shell commands start. Their other arguments may be the code under test."""
    files, folder = tree.store.entries(tree.tree), tree
    script = re.sub(r"\$\(dirname [^)]*\)|\$\{[^}]*\}", "$HERE", _COMMENT.sub("", script))
    for command in _SEPARATOR.split(re.sub(r"[\"']|\\\n", "", script)):
        words = [word for word in command.split() if not _LEADS.fullmatch(word)]
        if words[:1] == ["cd"]:
            folder = folder.within("".join(words[1:2]))
        elif words and words[0].startswith("$"):  # a script finds its neighbours through a variable
            path = posixpath.join(tree.folder if home is None else home, words[0].partition("/")[2])
            yield from [path] if path in files else []
        elif words:
            module = f"{words[0].replace('.', '/')}.py" if "-m" in command.split() else words[0]
            yield from [folder.locate(module)] if folder.locate(module) in files else []
