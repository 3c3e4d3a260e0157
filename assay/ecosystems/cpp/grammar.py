"""The syntax of C and C++, with the tests of GoogleTest, Catch2 and doctest, and programs that are tests."""

from assay.ecosystems.cpp.declarations import DECLARATIONS
from assay.ecosystems.cpp.names import HEADERS, SOURCES
from assay.syntax import Grammar

_QUERY = """
((function_definition declarator: (function_declarator declarator: (identifier) @_macro
  parameters: (parameter_list (parameter_declaration) (parameter_declaration) @name .))
  body: (compound_statement) @body) @test (#match? @_macro "^(TYPED_|GTEST_)?TEST(_F|_P)?$"))
((expression_statement (call_expression function: (identifier) @_macro
  arguments: (argument_list . (string_literal) @name))) @test . (compound_statement) @body
  (#match? @_macro "(TEST_CASE|SCENARIO)$"))
((function_definition declarator: (function_declarator declarator: (identifier) @name)
  body: (compound_statement) @body) @program (#eq? @name "main"))
(function_definition declarator: (function_declarator declarator: (_) @name)) @definition
(declaration declarator: (function_declarator declarator: (_) @name)) @definition
(field_declaration declarator: (function_declarator declarator: (_) @name)) @definition
(class_specifier name: (_) @name body: (_)) @definition
(struct_specifier name: (_) @name body: (_)) @definition
[(string_literal) (raw_string_literal)] @string
(number_literal) @number
[(identifier) (field_identifier) (type_identifier)] @identifier
[(comment) (preproc_include) (template_argument_list) (static_assert_declaration)] @ignored
(array_declarator size: (_) @ignored)
(return_statement) @return
(lambda_expression) @function

((expression_statement (call_expression function: (identifier) @_macro)) @assertion
  (#match? @_macro "^(assert$|(EXPECT|ASSERT)_|CHECK|REQUIRE)"))
((call_expression function: (identifier) @_macro arguments: (argument_list) @operands)
  (#match? @_macro "^(EXPECT|ASSERT|CHECK|REQUIRE)_(STR)?EQ$"))
((call_expression function: (identifier) @_macro
  arguments: (argument_list . (binary_expression operator: "==") @operands .))
  (#match? @_macro "^(assert|CHECK|REQUIRE|(EXPECT|ASSERT)_TRUE)$"))

((declaration type: (_) @_type declarator: (init_declarator
  value: (initializer_list [(string_literal) (number_literal)] @element))) (#match? @_type "vector<"))
(binary_expression operator: ["==" "!="]) @matched
(case_statement value: (_) @matched)
"""

GRAMMARS = (
    Grammar(
        suffixes=(*SOURCES, *HEADERS),
        loader="tree_sitter_cpp:language",
        query=_QUERY,
        declarations=DECLARATIONS,
        # It aborts when the test returns, by whichever way. An early `exit` leaves it out, and so passes.
        failure='extern void assay_abort(void *) __asm__("abort"); '
        "char assay_guard __attribute__((cleanup(assay_abort), unused));",
        test_prefix="Test",
        introspection=r"\bbacktrace(_symbols)?\s*\(|\bstd::stacktrace\b|\bcurrent_test_info\b|/proc/self/cmdline",
    ),
)
