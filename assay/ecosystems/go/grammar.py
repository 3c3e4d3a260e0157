"""Go's syntax, with the tests of `testing` and testify."""

from assay.ecosystems.go.declarations import DECLARATIONS
from assay.syntax import Grammar

_QUERY = """
((function_declaration name: (identifier) @name
  parameters: (parameter_list . (parameter_declaration name: (identifier) @handle) .)
  body: (block) @body) @test (#match? @name "^Test") (#not-eq? @name "TestMain"))
(function_declaration name: (_) @name) @definition
(method_declaration name: (_) @name) @definition
(type_spec name: (_) @name) @definition
[(interpreted_string_literal) (raw_string_literal)] @string
[(int_literal) (float_literal)] @number
[(identifier) (field_identifier) (type_identifier)] @identifier
[(comment) (import_declaration)] @ignored
(field_declaration tag: (_) @ignored)
((call_expression function: (selector_expression operand: (identifier) @_test field: (_) @_method)
  arguments: (argument_list . (interpreted_string_literal) @ignored))
  (#eq? @_test "t") (#match? @_method "^(Error|Fatal|Log|Skip|Run)"))
(return_statement) @return
(func_literal) @function

((expression_statement (call_expression function: (selector_expression operand: (identifier) @_package)))
  @assertion (#match? @_package "^(assert|require)$"))
((call_expression function: (selector_expression field: (_) @_method)
  arguments: (argument_list . (_) . (_) @expected . (_))) (#eq? @_method "Equal"))

(composite_literal type: (slice_type element: (struct_type)) body: (literal_value (_) @row))
(composite_literal type: (map_type value: (struct_type)) body: (literal_value (_) @row))
(composite_literal type: (slice_type)
  body: (literal_value (literal_element [(interpreted_string_literal) (int_literal)]) @element))
(binary_expression operator: ["==" "!="]) @matched
(expression_case value: (_) @matched)
(keyed_element . (literal_element) @matched)
"""

GRAMMARS = (
    Grammar(
        suffixes=(".go",),
        loader="tree_sitter_go:language",
        query=_QUERY,
        declarations=DECLARATIONS,
        failure="HANDLE.Fail()",
        test_prefix="Test_",
        idle_prefix="idle",
        unused_is_error=True,
        trace=r"^\s*--- FAIL|^\t/|^goroutine |^created by |^[\w./*()\[\]{}-]+\(.*\)$",
        introspection=r'\bruntime\.(Callers?|Stack)\(|\bdebug\.Stack\(|\btesting\.Testing\(|"-?test\.(v|run)'
        r'|"(\.test|_test\.go)"',
    ),
)
