"""From a completion to a file. The files for other languages are compiled in test_humaneval_x.py."""

import textwrap

import pytest

from assay.tools.completions import completed

START = 'import math\n\n\ndef double(n):\n    """Twice n."""\n'
BODY = "    return math.floor(2 * n)\n"
WHOLE = f"def double(n):\n{BODY}"
WRONG = "def double(n):\n    return 0\n"
HELPER = "import functools\nTWO = 2\n\n@functools.cache\ndef twice(n):\n    return TWO * n\n"
CALLER = "def double(n):\n    return twice(n)\n"


def fenced(code):
    return f"```python\n{code.rstrip()}\n```\n"


@pytest.mark.parametrize(
    "completion",
    [
        BODY,
        WHOLE,
        START + BODY,
        f"def twice(n):\n{BODY}\ndef double(n):\n    return twice(n)",
        f"```python\n{WHOLE}```",
        f"```\n{BODY}```\n",
        f"```py\n{BODY.strip()}\n```",
        f"~~~python\n{WHOLE}~~~\n",
        f"Use it so:\n```python\ndouble(2)\n```\nIt's this:\n\n```python title=a.py\n{WHOLE}```\nDone.",
        f"1. The code:\n{textwrap.indent(f'```python{chr(10)}{WHOLE}```', '   ')}",
        f"```python\r\n{WHOLE}```\r\n".replace("):\n", "):\r\n"),
        f"No *args/**kwargs:\n```python\n{WHOLE}```",
        "# a note\r\n" * 60 + WHOLE,
        f"Cut off:\n```python\n{WHOLE}",
        f"{BODY}```\nThat doubles it.",
        f'    """\n    ```\n    double(1)\n    ```\n    """\n{BODY}',
        f'```python\ndef double(n):\n    """\n    ```\n    double(1)\n    ```\n    """\n{BODY}```',
        f"from __future__ import annotations\n{START}{BODY}",
        f'```python\n"""A module."""\nfrom __future__ import (\n    annotations,\n)\n{WHOLE}```',
        f"You gave:\n{fenced(START)}Filled in:\n{fenced(START + BODY)}",
        f"{fenced(WHOLE)}in place of\n{fenced(START + '    pass')}",
        f"You gave:\n{fenced(START)}The body:\n{fenced(BODY)}",
        f"{fenced(WRONG)}No, that ignores n.\n{fenced(WHOLE)}",
        f"{fenced(HELPER)}Then:\n{fenced(CALLER)}Try:\n{fenced('from mine import double')[:-4]}n = double(oops)\n```",
        f"{fenced(CALLER)}where\n{fenced(HELPER + 'print(oops)')}",
        f"{fenced(HELPER + WRONG)}Mended:\n{fenced(CALLER)}",
        f"{fenced(HELPER)}and the body:\n{fenced('return twice(n)')}",
        f"{fenced('import operator')}{fenced('def double(n): return operator.add(n, n)')}",
        f"```bash\npip install nothing\n```\n{fenced(BODY)}",
        f"Here it is: {fenced(WHOLE)}",
        f"Here it is: ```\n{WHOLE}```",
        f"```python\n{WHOLE.rstrip()}```\nDone.",
        f"{BODY.rstrip()}```\nThat doubles it.",
        f"```python\n{WHOLE}``` That doubles it.",
        f"````python\n{WHOLE}    ```\nDone.",
        f"```python {WHOLE}```",
        f"```python\n{WRONG}```python\n{WHOLE}```",
        fenced(textwrap.indent(WHOLE, "    ")),
        fenced("    def double(m):\n        return 2 * m\n    return double(n)"),
        f"<think>\n{fenced(WRONG)}</think>\n{WHOLE}",
        f"<think>Twice.</think>\n\n{BODY}",
        f"Perhaps:\n{fenced(WRONG)}No.</think>\n{BODY}",
        f"[THINK]{fenced(WRONG)}[/THINK]{fenced(BODY)}",
        f"    tags = '<think>'  # until </think>\n{BODY}",
        fenced(f"TAGS = '''\n</think>\n<think>\n'''\n{WHOLE}"),
    ],
)
def test_every_form_of_a_python_completion_defines_the_function(completion):
    names = {}
    exec(completed(START, "python", "double", completion), names)
    assert names["double"](21) == 42


@pytest.mark.parametrize(
    ("language", "start", "completion"),
    [
        ("python", START, "return 2 * n"),
        ("python", START, f"\n# why\n{BODY}\ndef double(n): pass\n"),
        ("javascript", "const double = (n) => {\n", "  return /[{]\\{/.test('{') + `{` // {\n}\n"),
        ("javascript", "const double = (n) => {\n", "function double(m) { return m }\nreturn double(n)\n}"),
        ("cpp", "int double(int n){\n", "  if (n == '{') return double(0); /* { */\n  return 1;\n}\n"),
        ("rust", "fn double(n: &str) {\n", "  fn id<'a>(s: &'a str) -> &'a str { s }\n  id('\\'');\n}"),
    ],
)
def test_what_continues_the_file_is_appended_untouched(language, start, completion):
    assert completed(start, language, "double", completion) == start + completion


def test_go_gets_exactly_the_imports_that_it_uses():
    start = 'package main\n\nimport (\n    "math"\n    "unicode"\n)\n\n// Like math.Abs.\nfunc F(s string) bool {\n'
    text = completed(start, "go", "F", '    return unicode.IsUpper(rune(strings.ToLower("fmt.X")[0]))\n}')
    assert text.startswith('package main\n\nimport (\n    "strings"\n    "unicode"\n)\n\n// Like')


@pytest.mark.parametrize(
    "completion",
    [
        f"<think>\n{fenced(WHOLE)}</think>\n{fenced(WRONG)}",
        f"Let me see.\n<thinking>\n{fenced(WHOLE)}</thinking>\nI cannot.",
        f"{fenced(WHOLE)}</think>\n{fenced('return 0')}",
        f"<think>\n{fenced(WHOLE)}But wait",
    ],
)
def test_a_draft_in_the_reasoning_is_never_scored(completion):
    assert BODY not in completed(START, "python", "double", completion)
