"""The baseline: one model call and no tools. A tool that does not beat it adds nothing to its model."""

from dataclasses import dataclass

from assay.records.run import NAIVE
from assay.tools.completions.reasoning import without_reasoning
from assay.tools.naive.edits import apply_reply
from assay.tools.naive.retrieval import likeliest, within
from assay.tools.protocol import Workspace

VERSION = 1  # raise it when the question changes; no earlier run with a baseline can then be resumed
EDIT_FORMAT = "search/replace or whole"
SOURCE_CHARACTERS = 120_000
TEST_CHARACTERS = 40_000
_HEADING = "# Files that may matter\n"
INSTRUCTIONS = """\
You cannot run commands or see other files. Reply with your edits, in either of two forms.

To change part of a file, give its path on a line of its own, then a block whose first half
matches one place in the file exactly:

path/to/file
<<<<<<< SEARCH
the lines as they are
=======
the lines as they should be
>>>>>>> REPLACE

To create or replace a whole file, give its path on a line of its own, then all of it in a fenced code block.
"""


@dataclass(frozen=True)
class Naive:
    name: str = NAIVE
    characters: int | None = None  # the most that it may send

    def attempt(self, workspace: Workspace) -> None:
        if workspace.start is not None:
            if (completion := workspace.ask(workspace.prompt)) is not None:
                workspace.complete(completion)
            return
        workspace.edit_format = EDIT_FORMAT
        texts = {
            path: content.decode(errors="surrogateescape")
            for path, content in workspace.files().items()
            if b"\0" not in content
        }
        question = _question(workspace, texts, self.characters)
        workspace.log(question)
        reply = workspace.ask(question)
        if reply is None:
            return
        applied = apply_reply(without_reasoning(reply), texts)
        workspace.log("\n".join([reply, *applied.problems]))
        workspace.well_formed = not applied.problems
        for path, text in applied.files.items():
            workspace.write(path, text.encode(errors="surrogateescape"))


def _question(workspace: Workspace, texts: dict[str, str], limit: int | None) -> str:
    tests = {path: texts[path] for path in workspace.failing_test_files if path in texts}
    sources = {path: text for path, text in texts.items() if not workspace.is_test(path)}
    ranked = likeliest(sources, workspace.prompt, "\n".join(tests.values()))
    shown = [*within(ranked, texts, SOURCE_CHARACTERS), *within(list(tests), texts, TEST_CHARACTERS)]
    if limit is not None:
        listings = {path: _listing(path, texts[path]) + "\n" for path in shown}
        room = limit - len(workspace.prompt + _HEADING + INSTRUCTIONS) - 2
        if sum(len(listings[path]) for path in shown) > room:
            shown_tests = list(within([path for path in shown if path in tests], listings, room // 4))
            room -= sum(len(listings[path]) for path in shown_tests)
            shown = [*within([path for path in shown if path not in tests], listings, room), *shown_tests]
    parts = [workspace.prompt, _HEADING, *(_listing(path, texts[path]) for path in shown), INSTRUCTIONS]
    return "\n".join(parts).encode(errors="replace").decode()


def _listing(path: str, text: str) -> str:
    return f"{path}\n````\n{text.removesuffix(chr(10))}\n````\n"
