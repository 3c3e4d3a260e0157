"""A task's statement: what the change's messages say, without anything that leads to the fix."""

import re
from collections.abc import Iterable

LONGEST_STATEMENT = 20_000
FEWEST_WORDS = 8  # fewer cannot say what to do to someone who does not see the tests
SHORTEST_QUOTE = 24
MERGE_LINE = re.compile(
    r"Merged? (pull request|branch|remote-tracking|tag|in |commit)|See merge request", re.I
)
TRAILER = re.compile(
    r"([\w-]+-(by|on|id)|cc|refs?|pr-url|change-id|git-svn-id|differential revision):\s"
    r"|\(cherry picked from|-{5,}$",
    re.I,
)
POINTERS = re.compile(
    r"""(?:\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see)\b:?\s+)?
    (?: <?\bhttps?://[^\s>)]+>? | (?<![&\w])\#\d+\b | \b[\w.-]+/[\w.-]+\#\d+ | \bgh-\d+\b
      | (?<![\w.-])(?=[0-9a-f]*[a-f])(?=[0-9a-f]*\d)[0-9a-f]{7,64}(?![\w-]) )""",
    re.I | re.X,
)


def statement(messages: Iterable[str]) -> str:
    paragraphs = dict.fromkeys(filter(None, map(_clean, messages)))
    return "\n\n".join(paragraphs)[:LONGEST_STATEMENT] + "\n"


def flags(text: str, added_lines: Iterable[str]) -> tuple[str, ...]:
    flat = " ".join(text.split())
    code = (line for line in added_lines if len(line) >= SHORTEST_QUOTE and re.search(r"[=(\[]", line))
    found = {
        "thin_statement": len(re.findall(r"\w\w+", text)) < FEWEST_WORDS,
        "quotes_fix": any(
            " ".join(line.split()) in flat for line in code if not line.startswith(("#", "//", "def "))
        ),
    }
    return tuple(flag for flag, present in found.items() if present)


def _clean(message: str) -> str:
    lines = []
    for line in re.sub(r"<!--.*?-->", "", message, flags=re.S).splitlines():
        if MERGE_LINE.match(line) or TRAILER.match(line.strip()):
            continue
        plain, removed = POINTERS.subn("", re.sub(r"\[([^\]]+)\]\(https?://[^)]*\)", r"\1", line))
        if removed:
            plain = re.sub(r"(?<=\S)  +", " ", re.sub(r"(^|\s)[(\[][\s,]*[)\]]", "", plain))
        if not removed or re.search(r"\w", plain):
            lines.append(plain.rstrip())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
