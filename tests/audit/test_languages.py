"""In every language, a prompt gets the names and words that the tests need, and no others."""

import pytest

STATEMENT = "Refuse a negative quantity of the same goods"
WORDS = "`count is below the floor`"
# The parent, the tests, the fix, and what a prompt adds. Each fix also has a helper that no test uses.
LANGUAGES = {
    "python": (
        {"shop.py": "def same(a): return 1\n"},
        {
            "test_shop.py": "import shop\n# helper\ndef test_it():\n    spare = shop.same(1)\n"
            "    with raises(shop.Boom, match='count is below the floor'):\n        shop._order(shop.LIMIT)\n"
        },
        {
            "shop.py": "LIMIT: int = 42\nspare = 1\ndef same(a: int): return 2\ndef helper(): pass\n"
            "class Boom(ValueError): pass\n"
            "def _order(\n    n,  # how many\n) -> None:\n    raise Boom(f'count is below the floor: {n}')\n"
        },
        [
            "shop.py: LIMIT: int",
            "shop.py: class Boom(ValueError)",
            "shop.py: def _order(n) -> None",
            WORDS,
            "`Boom`",
        ],
    ),
    "go": (
        {"shop.go": "package shop\n\ntype Cart struct {\n\tName string\n}\n"},
        {
            "shop_test.go": "package shop\n\n// helper\nfunc TestIt(t *testing.T) {\n\tc := Cart{Floor: 1}\n"
            '\tif c.order(-1).Error() != "count is below the floor" {\n\t\tt.Fail()\n\t}\n}\n'
        },
        {
            "shop.go": "package shop\n\ntype Cart struct {\n\tName string\n\tFloor int\n}\n\nfunc helper() {}\n\n"
            'func (c *Cart) order(n int) error {\n\treturn errors.New("count is below the floor")\n}\n'
        },
        ["shop.go, in Cart: Floor int", "shop.go, in Cart: func (c *Cart) order(n int) error", WORDS],
    ),
    "java": (
        {"A.java": "public class A {\n}\n"},
        {
            "ATest.java": "class ATest {\n  @Test void test_it() {\n"
            "    var e = assertThrows(ArithmeticException.class, () -> A.pick(own()));\n"
            '    assertEquals("count is below the floor", e.getMessage());\n  }\n}\n'
        },
        {
            "A.java": "public class A {\n  public static <T> List<T> pick(int n) throws E {\n"
            '    throw new ArithmeticException("count is below " +\n      "the floor");\n  }\n'
            "  private int own() {}\n}\n"
        },
        ["A.java, in A: public static <T> List<T> pick(int n) throws E", WORDS, "`ArithmeticException`"],
    ),
    "typescript": (
        {"a.ts": "export const one = 1;\n"},
        {
            "a.test.ts": "test('test_it', () => {\n  const result = half(1);\n  if (result) a.third(2);\n"
            "  expect(() => half(-1)).toThrow('count is below the floor');\n});\n"
        },
        {
            "a.ts": "export const one = 1;\nconst result = 2;\nexport function half(n: number): number {\n"
            "  throw new Error(`count is below the floor: ${n}`);\n}\nclass A {\n  async third(n) {\n  }\n}\n"
        },
        ["a.ts: export function half(n: number): number", "a.ts, in A: async third(n)", WORDS],
    ),
    "javascript": (
        {"a.js": "exports.one = 1;\n"},
        {
            "a.test.js": "it('test_it', () => {\n"
            "  assert.throws(() => a.order(-1), /x/, 'count is below the floor');\n});\n"
        },
        {
            "a.js": "exports.one = 1;\nfunction helper() {}\n"
            "exports.order = (n) => {\n  throw new Error('count is below the floor');\n};\n"
        },
        ["a.js: exports.order = (n)", WORDS],
    ),
    "rust": (
        {"src/lib.rs": "pub struct Cart;\n"},
        {
            "src/lib.rs": "pub struct Cart;\n#[test]\nfn test_it() {\n"
            '    assert_eq!(Cart.wanted(1), Err("count is below the floor"));\n}\n'
        },
        {
            "src/lib.rs": "pub struct Cart;\nimpl Cart {\n    pub fn wanted(&self, n: u8) -> R { private() }\n}\n"
            'fn private() -> R { Err("count is below the floor") }\n#[test]\nfn test_it() {\n'
            '    assert_eq!(Cart.wanted(1), Err("count is below the floor"));\n}\n'
        },
        ["src/lib.rs, in Cart: pub fn wanted(&self, n: u8) -> R", WORDS],
    ),
    "cpp": (
        {"a.h": "int old(int n);\n"},
        {
            "a_test.cc": "TEST(A, test_it) {\n  EXPECT_THROW(Abacus().contains(old(1)), std::range_error);\n"
            '  EXPECT_EQ(last(), "count is below the floor");\n}\n'
        },
        {
            "a.h": "int old(int n);\nclass API Abacus {\n  bool contains(const Key& key) const;\n"
            "  void unused();\n};\n",
            "b.cc": "bool Abacus::contains(const Key& key) const {\n"
            '  throw std::range_error("count is below the floor");\n}\n',
        },
        [
            "a.h: class API Abacus",
            "a.h, in Abacus: bool contains(const Key& key) const",
            WORDS,
            "`range_error`",
        ],
    ),
    "kotlin, which has no grammar": (
        {"A.kt": "class A\n"},
        {"ATest.kt": 'fun test_it() {\n  assertEquals("count is below the floor", order(1))\n}\n'},
        {"A.kt": 'class A\nfun helper() = 1\nfun order(n: Int): String = "count is below the floor"\n'},
        ["A.kt: fun order(n: Int): String", WORDS],
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_only_what_the_tests_use_and_the_parent_lacks_is_told(audited, audited_row, language):
    *files, expected = LANGUAGES[language]
    task = audited(STATEMENT, *files, targets=("test_it", "TestIt"))
    assert task.prompt_adds() == expected
    assert (task.unfair, task.left_out, bool(task.unread)) == (True, None, language.startswith("kotlin"))
    assert {"new_name", "exact_string"} <= set(audited_row(STATEMENT, *files).flags)

    everything = f"{STATEMENT}. {' '.join(task.prompt_adds())}"
    assert not audited(everything, *files, targets=("test_it", "TestIt")).unfair


def test_parameters_constructors_and_attributes(audited):
    parent = "def widened(a): pass\ndef longer(a): pass\ndef quiet(a): pass\nclass Old:\n    pass\n"
    fix = (
        "def widened(a, *, strict=False, secret=1): pass\ndef longer(a, b): pass\ndef quiet(a, c=1): pass\n"
        "class Old:\n    def __init__(self, size):\n        self.size = size\n        self.cache = {}\n"
        "    @property\n    def fresh(self): return 'the answer'\n"
    )
    tests = "def test_it():\n    widened(1, strict=True); longer(1, 2); quiet(1); Old(1).fresh; x.size\n"
    task = audited("Change widened, longer and quiet", {"m.py": parent}, {"test_m.py": tests}, {"m.py": fix})
    assert task.prompt_adds() == [
        "m.py, in Old: self.size",
        "m.py, in Old: @property def fresh(self)",
        "m.py: widened takes strict=False",
        "m.py: def longer(a, b)",
        "m.py, in Old: def __init__(self, size)",
    ]


def test_with_types_a_new_result_is_told(audited):
    task = audited(
        "Let Parse report bad input",
        {"a.go": "package a\nfunc Parse(s string) int { return 0 }\n"},
        {"a_test.go": 'package a\nfunc TestIt(t *testing.T) {\n\t_, _ = Parse("")\n}\n'},
        {"a.go": "package a\nfunc Parse(s string) (int, error) { return 0, nil }\n"},
        targets=("TestIt",),
    )
    assert task.prompt_adds() == ["a.go: func Parse(s string) (int, error)"]


def test_an_option_and_a_module_need_no_declaration(audited):
    task = audited(
        "Let a caller choose rounding",
        {"lib/a.js": "exports.f = (options) => 1;\n"},
        {
            "a.test.js": "const r = require('./lib/halves');\nit('test_it', () => {\n  f({ roundUp: true });\n});\n"
        },
        {"lib/a.js": "exports.f = (options) => options.roundUp;\n", "lib/halves.js": "module.exports = 1;\n"},
    )
    assert task.prompt_adds() == ["lib/halves.js: a new file", "lib/a.js: the option or key roundUp"]


def test_without_a_grammar_a_new_name_that_both_halves_share_is_told(audited):
    files = (
        {"a.sh": ""},
        {"test.sh": "test_it() { half 4; }\n"},
        {"a.sh": "half() { spare; }\nspare() { :; }\n"},
    )
    assert audited("Divide numbers by two", *files).prompt_adds() == ["a.sh: half"]


def test_a_name_that_only_a_test_id_holds_is_told(audited):
    tests = (
        "from rules import ALL\n@parametrize('rule', ALL)\ndef test_it(rule):\n    assert rule('') == ''\n"
    )
    fix = "def fold(s):\n    return s.lower()\ndef other(s): pass\nALL = [fold]\n"
    files = {"rules.py": ""}, {"test_rules.py": tests}, {"rules.py": fix}
    task = audited("List a rule for lower case in ALL", *files, targets=("test_rules.py::test_it[fold]",))
    assert (task.prompt_adds(), task.unfair) == (["rules.py: def fold(s)", "rules.py: ALL"], True)
