import pytest

from assay.tools.naive.edits import apply_reply
from assay.tools.naive.retrieval import likeliest, within

BEFORE = "def add(a, b):\n    return a - b\n"
AFTER = "def add(a, b):\n    return a + b\n"


def block(search="    return a - b", replacement="    return a + b"):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "reply",
    [
        f"calc.py\n{block()}",
        f"Here is the fix.\n\n**calc.py**\n```python\n{block()}```\nThat should do it.",
        f"```python\ncalc.py\n{block()}```\n",
        f"### File: `./calc.py`\n\n{block()}".replace("\n", "\r\n"),
        f"calc.py\n{block('return a - b  ', 'return a + b')}",
        f"calc.py\n{block(replacement='    return 0')}{block(search='    return 0')}",
        f"calc.py\n```python\n{AFTER}```",
        f"`calc.py`:\n\n````\n{AFTER}````\nRun it with:\n```sh\npytest\n```",
    ],
)
def test_both_forms_are_applied_however_they_are_decorated(reply):
    applied = apply_reply(reply, {"calc.py": BEFORE})
    assert (applied.files, applied.problems) == ({"calc.py": AFTER}, [])


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("I would change the sign.", "no edit"),
        (f"```python\n{AFTER}```", "no edit"),
        (block(), "no path"),
        ("calc.py\n<<<<<<< SEARCH\n    return a - b\n=======\n    ret", "no end"),
        ("calc.py\n```python\ndef add(a, b):\n", "cut off"),
        (f"calc.py\n{block('return nothing')}", "matches 0 places"),
        (f"twice.py\n{block()}", "matches 2 places"),
        (f"../calc.py\n```\n{AFTER}```", "outside"),
        (f".git/config\n```\n{AFTER}```", "outside"),
    ],
)
def test_a_malformed_reply_is_named_and_changes_nothing(reply, problem):
    applied = apply_reply(reply, {"calc.py": BEFORE, "twice.py": BEFORE * 2})
    assert applied.files == {}
    assert problem in applied.problems[0]


def test_line_endings_are_kept():
    applied = apply_reply(f"calc.py\n{block()}", {"calc.py": BEFORE.replace("\n", "\r\n")})
    assert applied.files == {"calc.py": AFTER.replace("\n", "\r\n")}


def test_a_new_file_may_hold_fences_of_its_own():
    page = "Use it:\n```python\nadd(1, 2)\n```\nThe end.\n"
    assert apply_reply(f"docs/use.md\n```markdown\n{page}```\n", {}).files == {"docs/use.md": page}


def test_code_that_shares_the_statements_words_comes_first():
    texts = {
        "CHANGES.md": "parse header, parse header",
        "pkg/colours.py": "def blend(red, green): ...",
        "pkg/wire.py": "def parseHeader(line): ...",
    }
    ranked = likeliest(texts, "Parse a folded header", "")
    assert ranked == ["pkg/wire.py", "CHANGES.md", "pkg/colours.py"]
    assert list(within(ranked, texts, 30)) == ["pkg/wire.py"]
