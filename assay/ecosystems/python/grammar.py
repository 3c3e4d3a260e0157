"""Python's syntax, with the tests of pytest and unittest."""

from assay.ecosystems.python.declarations import DECLARATIONS
from assay.syntax import Grammar

_QUERY = """
((function_definition name: (identifier) @name body: (block) @body) @test (#match? @name "^test"))
((decorated_definition (function_definition name: (identifier) @name body: (block) @body)) @test
  (#match? @name "^test"))
((function_definition name: (identifier) @name body: (block) @body) @program (#eq? @name "check"))
(function_definition name: (identifier) @name) @definition @function
(class_definition name: (identifier) @name) @definition
(string) @string
[(integer) (float)] @number
(identifier) @identifier
(interpolation) @interpolation
[(comment) (expression_statement . (string) .) (type)] @ignored
(assert_statement "," (_) @ignored)
((call function: (_) @_mark arguments: (argument_list . (_) @ignored)) (#match? @_mark "parametrize$"))
(return_statement) @return

(assert_statement) @assertion
((expression_statement (call function: (attribute attribute: (identifier) @_method))) @assertion
  (#match? @_method "^assert"))
(assert_statement . (comparison_operator . (_) . "==" . (_) .) @operands)
(assert_statement . (comparison_operator . (string) @expected . "in"))
((call function: (attribute attribute: (identifier) @_method) arguments: (argument_list) @operands)
  (#match? @_method "^assert(List|Dict|Tuple|Set|MultiLine)?Equals?$"))

((decorator (call function: (_) @_mark arguments: (argument_list . (_) . [(list (_) @row) (tuple (_) @row)])))
  (#match? @_mark "parametrize$"))
((keyword_argument name: (_) @_key value: [(list (_) @label) (tuple (_) @label)]) (#eq? @_key "ids"))
(list [(string) (integer)] @element)
(for_statement right: [(list (tuple) @row) (tuple (tuple) @row)])
(comparison_operator ["==" "!=" "in" "not in"]) @matched
(pair key: (_) @matched)
(case_pattern) @matched
"""

GRAMMARS = (
    Grammar(
        suffixes=(".py",),
        loader="tree_sitter_python:language",
        query=_QUERY,
        declarations=DECLARATIONS,
        block_text=('"""', '"""'),
        failure="assert 0",
        test_prefix="test_",
        idle_prefix="idle_",
        dynamic=True,
        trace=r"^(?!E )|^E +\+ +(where|and) ",
        missing_name=r"unexpected keyword argument|ImportError|(module|type object) '.*' has no attribute",
        impure=r"open|exec|eval|compile|attr|globals|locals|vars|breakpoint|help\b|\b(np|numpy|os|sys|io|posix)\b"
        r"|__|\.\s*_|\.\s*(gi|cr|ag|tb|f)_|[^\0-~]|get_type_hints|Formatter"
        r"|(?m:^(?!\s*(from|import) (math|re|collections|itertools|heapq|typing|string)\b[^,;]*$)"
        r".*\bimport\b)",
        introspection=r"\binspect\b.*\b(stack|currentframe)\b|\b_getframe\b|\b(extract|format|walk)_stack\b"
        r"""|\.f_back\b|PYTEST_[A-Z]|["'](_?pytest|unittest)\b[\w.]*["']""",
    ),
)
