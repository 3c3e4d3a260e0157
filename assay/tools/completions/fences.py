"""The code in a reply that is written in Markdown, however untidily."""

import re
from dataclasses import dataclass, field

_FENCE = re.compile(r"( *)(`{3,}+|~{3,}+)[ \t]*+([^`\s]*+)([^`]*)")
_AFTER_WORDS = re.compile(r"[^\s`].*?(?:[:.] *(`{3,}+)()|(`{3,}+)([\w+#]++))\s*")
_AFTER_CODE = re.compile(r"(.*[^`\s])[ \t]*+`{3,}+\s*")
_CODE_ON_THE_FENCE = re.compile(
    r"[ \t]+(?=(?:def|from|import|func|package|fn|use|function|const|class|#include)\b)"
)
_NOT_CODE = ("bash", "sh", "shell", "console", "text", "txt", "plaintext", "output", "json", "toml", "xml")


@dataclass
class _Block:
    indent: str
    marks: str
    label: str
    lines: list[str] = field(default_factory=list)

    @property
    def code(self) -> str:
        return "".join(self.lines)


def fenced_blocks(reply: str, language: str) -> list[str]:
    """None at all where the reply is plain code. A block that is cut off runs to the end."""
    blocks: list[_Block] = []
    before = ""
    block = None
    for line in re.findall(r"[^\n]*\n|[^\n]+", reply):
        if block is None:
            opened = _opened_by(line)
            if opened and (blocks or not _ends_in_a_string(before, language)):
                blocks.append(block := opened)
            elif not blocks:
                if _is_a_body(before or line) and (last := _closed_after_code(before, line, language)):
                    return [before + last]
                before += line
        elif (fence := _FENCE.fullmatch(line)) and _closes(fence, block, language):
            # One that names a language also opens the next block.
            block = _opened_by(line) if fence.start(3) == fence.end(2) and fence[3].isalpha() else None
            blocks += [block] if block else []
        elif "```" in line and not fence and (last := _closed_after_code(block.code, line, language)):
            block.lines.append(last.removeprefix(block.indent))
            block = None
        else:
            block.lines.append(line.removeprefix(block.indent))
    # A model that was handed an open block writes code first, and its only fence closes that block.
    if block and not block.label and len(blocks) == 1 and _is_a_body(before):
        return [before]
    wanted = [each for each in blocks if each.label.lower() not in _NOT_CODE and each.code.strip()]
    return [each.code for each in wanted or blocks]


def _is_a_body(text: str) -> bool:
    return re.match(r"\n*(  |\t)", text) is not None


def _opened_by(line: str) -> _Block | None:
    if fence := _FENCE.fullmatch(line):
        code = _CODE_ON_THE_FENCE.match(fence[4])
        return _Block(fence[1], fence[2], fence[3], [fence[4][code.end() :]] if code else [])
    if "```" in line and (fence := _AFTER_WORDS.fullmatch(line)):
        return _Block("", fence[1] or fence[3], fence[4] or "")
    return None


def _closes(fence: re.Match[str], block: _Block, language: str) -> bool:
    """An untidy one closes a block too, unless it may be part of a docstring or a comment."""
    tidy = not fence[3] and fence[2].startswith(block.marks) and len(fence[1]) < len(block.indent) + 4
    return tidy or (fence[2][0] == block.marks[0] and not _ends_in_a_string(block.code, language))


def _closed_after_code(code: str, line: str, language: str) -> str | None:
    """The code on a line that a fence ends."""
    if (
        not line.rstrip().endswith("```")
        or line.count("```") > 1
        or not (found := _AFTER_CODE.fullmatch(line))
    ):
        return None
    return None if _ends_in_a_string(code + found[1], language) else f"{found[1]}\n"


def _ends_in_a_string(code: str, language: str) -> bool:
    """Then a fence is part of a docstring or a comment."""
    if language == "python":
        return bool(code.count('"""') % 2 or code.count("'''") % 2)
    return code.rfind("/*") > code.rfind("*/")
