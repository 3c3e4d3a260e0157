"""From a completion to a file. The files for other languages are compiled in test_humaneval_x.py."""

import textwrap

import pytest

from assay.tools.completions import completed

START = 'import math\n\n\ndef double(n):\n    """Twice n."""\n'
BODY = "    return math.floor(2 * n)\n"
WHOLE = f"def double(n):\n{BODY}"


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
