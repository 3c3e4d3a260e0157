from assay.ecosystems import ECOSYSTEMS

BEFORE = b"""
def same(a): return 1
def widened(a): pass
class Old:
    def __init__(self): pass
"""
AFTER = b"""
LIMIT: int = 42
def same(a: int): return 2
def widened(a, *, strict=False) -> str: pass
def _helper(): pass
class Old:
    def __init__(self, size): self.size = size
    @property
    def fresh(self): return "the answer"
class Boom(ValueError): pass
"""


def test_only_what_the_tests_use_and_the_parent_lacks_is_listed():
    tests = "same(1); widened(1, strict=True); Old(LIMIT).fresh; x.size; raises(Boom)"
    assert ECOSYSTEMS["python"].anticheat.needed_names("m.py", BEFORE, AFTER, tests) == [
        "m.py: LIMIT: int",
        "m.py: def widened(a, *, strict=False) -> str",
        "m.py: def Old.__init__(self, size)",
        "m.py: Old.size",
        "m.py: @property def Old.fresh(self)",
        "m.py: class Boom(ValueError)",
    ]


def test_in_any_language_adding_to_a_test_file_is_not_weakening_it():
    weakened = ECOSYSTEMS["custom"].anticheat.weakened_test
    assert weakened("t.sh", b"a\nb\n", b"a\nnew\nb\n") is None
    assert weakened("t.sh", b"a\nb\n", b"a\nc\n") == "edits t.sh"
