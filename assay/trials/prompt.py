"""What a tool is told. Every tool gets the same words."""

from collections.abc import Sequence

_MOST_TESTS_NAMED = 40
_FEEDBACK_CHARACTERS = 12_000
_RULES = """\
Make the change in the repository in the current folder. Tests that pass now must go on passing.
Do not edit existing tests or the test runner's settings: both are put back before your work is checked.
There is no network, and nobody to answer questions.
"""


def visible_prompt(statement: str, failing: Sequence[str], project: str) -> str:
    listed = [f"- {test}" for test in failing[:_MOST_TESTS_NAMED]]
    if len(failing) > len(listed):
        listed.append(f"- and {len(failing) - len(listed)} more")
    where = f" (they run in {project}/)" if project else ""
    return _join(statement, f"These tests fail now and must pass{where}:", "\n".join(listed), _RULES)


def hidden_prompt(statement: str, interface: Sequence[str], project: str) -> str:
    where = f" The project is in {project}/." if project else ""
    needs = ("They use these, which are new or have changed:", "\n".join(f"- {line}" for line in interface))
    notice = f"Your work will be checked by tests that you cannot see.{where}"
    return _join(statement, notice, *(needs if interface else ()), _RULES)


def with_feedback(prompt: str, test_output: str) -> str:
    return _join(
        prompt,
        "Your last attempt did not pass, and its changes are still in place. The tests reported:",
        f"````\n{test_output[-_FEEDBACK_CHARACTERS:].strip()}\n````",
    )


def _join(*paragraphs: str) -> str:
    return "\n\n".join(paragraph.strip() for paragraph in paragraphs) + "\n"
