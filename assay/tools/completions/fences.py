"""The code in a reply that is written in Markdown."""

import re

_FENCE = re.compile(r"( *)(`{3,}+|~{3,}+)[ \t]*+([^`\s]*+)[^`]*")


def fenced_blocks(reply: str, language: str) -> list[str]:
    """None at all where the reply is plain code. A block that is cut off runs to the end."""
    blocks: list[list[str]] = []
    before = ""
    opening = None
    for line in re.findall(r"[^\n]*\n|[^\n]+", reply):
        fence = _FENCE.fullmatch(line)
        if opening is None:
            if fence and (blocks or not _ends_in_a_string(before, language)):
                opening = fence
                blocks.append([])
            elif not blocks:
                before += line
        elif (
            fence and not fence[3] and fence[2].startswith(opening[2]) and len(fence[1]) < len(opening[1]) + 4
        ):
            opening = None
        else:
            blocks[-1].append(line.removeprefix(opening[1]))
    # A model that was handed an open block writes code first, and its only fence closes that block.
    if opening and not opening[3] and len(blocks) == 1 and re.match(r"\n*(  |\t)", before):
        return [before]
    return ["".join(block) for block in blocks]


def _ends_in_a_string(code: str, language: str) -> bool:
    """Then a fence is part of a docstring or a comment."""
    if language == "python":
        return bool(code.count('"""') % 2 or code.count("'''") % 2)
    return code.rfind("/*") > code.rfind("*/")
