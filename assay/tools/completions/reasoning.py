"""A reply without the reasoning that some models write into it. A draft there is not the answer."""

import re

_TAG = r"think|thinking|thought|reasoning"
_OPENING = re.compile(rf"^[ \t]*(?:<({_TAG})>|\[(THINK)\])", re.M)
_CLOSING = re.compile(rf"^</({_TAG})>|^\S.*?</({_TAG})>(?=[ \t\r]*$|[ \t]*```)", re.M)
_CODE_BEGINS = re.compile(r"```|~~~|<<<<<|\"\"\"|'''|/\*|\A\s*^[ \t]+\S", re.M)


def without_reasoning(reply: str) -> str:
    """Empty if it was cut off while reasoning. Tags within the answer's own code are left alone."""
    closing = _CLOSING.search(reply)
    if closing and _is_unopened(closing[1] or closing[2], reply[: closing.end()]):
        reply = _after(reply, closing.end())  # the chat template supplied the opening tag
    position = 0
    while (opening := _OPENING.search(reply, position)) and not _CODE_BEGINS.search(
        reply[position : opening.start()]
    ):
        tag = f"</{opening[1]}>" if opening[1] else f"[/{opening[2]}]"
        if (end := reply.find(tag, opening.end())) < 0:
            return ""
        position = end + len(tag)
    return _after(reply, position) if position else reply


def _is_unopened(tag: str, before: str) -> bool:
    in_code = before.count("```") % 2 or before.count("<<<<<<<") > before.count(">>>>>>>")
    return f"<{tag}>" not in before and not in_code


def _after(reply: str, position: int) -> str:
    """A body keeps its indent, but one space after the tag is none."""
    return re.sub(r"\A(?:\s*\n| (?=\S))", "", reply[position:])
