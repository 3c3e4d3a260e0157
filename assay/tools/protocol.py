"""The tool seam: what attempts a task, and all that it is given to do so."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from assay.sandbox import STATE, Finished, Layer

INPUT = f"{STATE}/input"


class Workspace(Protocol):
    """A task's files, a sandbox and a model. Whatever the files hold when `attempt` returns is scored.

    Once the trial is out of time or money, `run` and `ask` raise an exception that must be let through.
    """

    task_id: str
    trial: int  # from 1
    prompt: str
    failing_test_files: tuple[str, ...]  # empty when tests are hidden
    start: str | None  # where the task is to complete a function: its file, as far as the completion
    edit_format: str | None  # for a tool to say how it has its model write edits
    well_formed: bool | None  # for a tool to say whether it could read its model's reply

    def files(self) -> dict[str, bytes]:
        """Every plain file, by its path from the root."""

    def is_test(self, path: str) -> bool: ...

    def write(self, path: str, content: bytes | None) -> None:
        """None deletes the file. Raises ValueError for a path outside the tree."""

    def complete(self, completion: str) -> None:
        """Answer with a body, a whole function or Markdown that holds one. Only where there is a `start`."""

    def run(
        self,
        command: str,
        *,
        variables: Mapping[str, str] = ...,
        inputs: Mapping[str, bytes] = ...,
        layers: Sequence[Layer] = ...,
    ) -> Finished:
        """Run `sh -c command` on the files in a fresh sandbox, and keep its changes to them.

        `inputs` appear in the folder $ASSAY_INPUT_DIR.
        """

    def ask(self, prompt: str) -> str | None:
        """One call to the tool's model, through the gateway. None if it gave no answer."""

    def log(self, text: str) -> None: ...


class Tool(Protocol):
    """One object serves all its trials, several at a time, so it should keep no state.

    It may also have `version`, a string to change when its behaviour does, without which its runs cannot be
    resumed, and `model`, a mapping with the keys of `[baseline]`.
    """

    @property
    def name(self) -> str: ...

    def attempt(self, workspace: Workspace) -> None: ...


def is_inside_tree(path: str) -> bool:
    """Whether a tool may give a file this path."""
    return "\0" not in path and all(part.lower() not in ("", ".", "..", ".git") for part in path.split("/"))
