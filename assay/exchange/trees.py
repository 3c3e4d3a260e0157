"""Problems as git history: each is three commits, all written by one git process."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.errors import InputError
from assay.exchange.problems import Files, Problem
from assay.history import ObjectStore
from assay.history.git import encode
from assay.tools.protocol import is_inside_tree

_STEPS = 3


class Trees(NamedTuple):
    base_commit: str
    commit: str
    base_tree: str
    test_tree: str
    solution_tree: str


def write_trees(store: ObjectStore, problems: Sequence[Problem]) -> list[Trees]:
    stream = b"".join(part for number, each in enumerate(problems) for part in _commits(number, each))
    printed = store.git.run("fast-import", "--quiet", stdin=stream).decode().splitlines()
    commits, trees = printed[0::2], [line.split()[2] for line in printed[1::2]]
    return [
        Trees(commits[first], commits[first + 2], *trees[first : first + _STEPS])
        for first in range(0, len(commits), _STEPS)
    ]


def _commits(number: int, problem: Problem) -> Iterator[bytes]:
    yield b"reset refs/heads/problem\n"
    for mark, files in enumerate((problem.files, problem.tests, problem.solution), _STEPS * number + 1):
        yield b"commit refs/heads/problem\nmark :%d\ncommitter Assay <assay@localhost> 0 +0000\n" % mark
        yield _data(encode(problem.name))
        yield from _files(problem, files)
        yield b'\nget-mark :%d\nls :%d ""\n' % (mark, mark)


def _files(problem: Problem, files: Files) -> Iterator[bytes]:
    for path, content in files.items():
        if not is_inside_tree(path):
            raise InputError(f"{problem.name} has a file outside its folder: {path!r}.")
        quoted = b"".join(b"\\%03o" % byte for byte in encode(path))
        yield b'M %s inline "%s"\n' % (b"755" if content.startswith(b"#!") else b"644", quoted)
        yield _data(content)


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
