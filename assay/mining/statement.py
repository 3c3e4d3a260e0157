"""A task's statement: what the change's messages say, in whole sentences, and nothing that leads to the fix.

A pointer is an issue's number, a commit's hash or a link. Where it is an aside, the aside goes. Where a
sentence needs it, a noun takes its place.
"""

import re
from collections.abc import Iterable

LONGEST_STATEMENT = 20_000
MERGE_LINE = re.compile(
    r"Merged? (pull request|branch|remote-tracking|tag|in |commit)|See merge request", re.I
)
TRAILER = re.compile(
    r"([\w-]+-(by|on|id)|cc|refs?|pr-url|change-id|git-svn-id|differential revision):\s"
    r"|\(cherry picked from|-{5,}$",
    re.I,
)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)

# While a message is worked on, each pointer is one control character.
ISSUE, PULL, COMMIT, PAGE = "\x01", "\x02", "\x03", "\x04"
NOUNS = {ISSUE: "an issue", PULL: "a pull request", COMMIT: "another commit", PAGE: "a web page"}
_MARK = "[\x01-\x04]"
_NUMBER = r"(?:(?<![&\w])\#\d+\b|(?<![\w./-])[\w.-]+/[\w.-]+\#\d+|\bgh-\d+\b)"
_HASH = r"(?<![\w.-])(?=[0-9a-f]{0,63}[a-f])(?=[0-9a-f]{0,63}\d)[0-9a-f]{7,64}(?![\w-])"
_HOST = r"<?\bhttps?://[^\s>)]{1,200}?"
_REST = r"""[^\s>)]*(?<![.,;:`'"])>?"""
_POINTERS = {
    PULL: rf"(?:\b(?:the )?(?:PR|pull request)s?:? ?)?{_HOST}/(?:pull|merge_requests)/\d{_REST}"
    rf"|\b(?:the )?(?:PR|pull request)s?:? ?{_NUMBER}",
    COMMIT: rf"(?:\b(?:the )?(?:commit|changeset)s?:? )?"
    rf"(?:{_HOST}/(?:commit|compare)/{_REST}|`{_HASH}`|(?<![/=#]){_HASH})",
    ISSUE: rf"(?:\b(?:the )?(?:issue|bug|ticket|GH)s?:? )?(?:{_HOST}/issues/\d{_REST}|{_NUMBER})",
}
# Any other link that stands in code or in quotes is an example of input, which a fix needs.
_EXAMPLE_OR_LINK = re.compile(rf"""(```.*?```|`[^`\n]*`|["']http[^"'\s]*["'])|{_HOST}{_REST}""", re.S)

_LEAD = (
    r"(?:fix(?:e[sd]|ing)?|clos(?:e[sd]?|ing)|resolv(?:e[sd]?|ing)|address(?:e[sd])?|refs?|references?|see"
    r"|re|relate[sd]|part|partial(?:ly)?|properly|should|this|it|also|and|for|to|of|more"
    r"|details?|info(?:rmation)?|refer)\b"
)
_ASIDE = rf"(?:{_LEAD}[ :,]*){{0,6}}{_MARK}(?:[ :,&]*(?:{_LEAD}|{_MARK})){{0,12}}"
_START = r"""(?:^|(?<=^[-*][ ]))"""
_ASIDES = re.compile(
    rf"""[ ]?[(\[][ ]*{_ASIDE}[ .]*[)\]]                            # Handle None (fixes #1)
    | (?:{_START}|(?<=[.!?][ ])){_ASIDE}[ ]*(?:[.!][ ]+|\.?$)       # This fixes #1.
    | (?:[,;]|[ ]-)[ ]+{_ASIDE}(?=[ ]*\.?$|\.[ ])                   # Handle None, fixes #1
    | [ ](?:fixes|closes|resolves|refs?):?[ ]{_MARK}(?=\.?$)        # Handle None fixes #1
    | {_START}{_ASIDE}(?:[ ]*[:,][ ]*|[ ]-+[ ]|[ ](?=(?-i:[A-Z])))  # Fix #1: Handle None
    | (?<=\(){_MARK}-                                               # fix(#1-parser): Handle None
    | ^(?:\[[^\]]+\]:?|[\w-]+:)[ ]*{_MARK}$                         # a footnote, or a trailer""",
    re.I | re.X,
)
_NEEDS_OBJECT = (
    r"\b(?:in|at|to|by|of|on|as|for|from|with|and|or|see|per|since|after|before|than|like|is|was"
    r"|revert(?:s|ed)?|undo|fix(?:e[sd])?|close[sd]?|resolve[sd]?|address(?:e[sd]|ing)?):?"
)


def statement(messages: Iterable[str]) -> str:
    paragraphs = dict.fromkeys(filter(None, map(_clean, messages)))
    return "\n\n".join(paragraphs)[:LONGEST_STATEMENT] + "\n"


def _clean(message: str) -> str:
    lines = re.sub(_MARK, "", _COMMENT.sub("", message)).splitlines()
    said = (line for line in lines if not (MERGE_LINE.match(line) or TRAILER.match(line.strip())))
    marked = _mark_pointers("\n".join(said)[: 2 * LONGEST_STATEMENT])
    # A pointer is often too long for the line on which its sentence began.
    marked = re.sub(rf"(?i)({_NEEDS_OBJECT})\n *(?={_MARK})", r"\1 ", marked)
    # A subject may start with its issue's number, as a label.
    marked = re.sub(rf'\A\s*(Revert ")?{ISSUE} +(?=\w)', r"\1", marked)
    kept = []
    for line in marked.split("\n"):
        plain = _without_pointers(line) if re.search(_MARK, line) else line
        if plain == line or re.search(r"\w", plain):
            kept.append(plain.rstrip())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _mark_pointers(text: str) -> str:
    text = re.sub(r"\[([^\]\[\n]+)\]\(https?://[^)]*\)", r"\1", text)
    for mark, pointer in _POINTERS.items():
        text = re.sub(pointer, mark, text, flags=re.I)
    text = _EXAMPLE_OR_LINK.sub(lambda found: found[1] or PAGE, text)
    return re.sub(rf"({_MARK})(?:,? (?:and |& )?{_MARK})+", r"\1", text)


def _without_pointers(line: str) -> str:
    indent = line[: len(line) - len(line.lstrip())]
    text = re.sub("  +", " ", _ASIDES.sub("", line.strip())).strip()
    # A pointer at the end is a label too, unless the sentence stops short without it.
    label = re.search(rf"(?i)(?:({_NEEDS_OBJECT})|:)? {_MARK}(\.?)$", text)
    if label and not label[1]:
        text = text[: label.start()] + label[2]
    text = re.sub(rf"(^|\w\w[.!?] +)({_MARK})", lambda found: found[1] + NOUNS[found[2]].capitalize(), text)
    return indent + re.sub(_MARK, lambda found: NOUNS[found[0]], text)
