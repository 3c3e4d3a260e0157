"""Java's syntax, with the tests of JUnit and TestNG."""

from assay.ecosystems.java.declarations import DECLARATIONS
from assay.syntax import Grammar

_QUERY = """
((method_declaration (modifiers (_ name: (_) @_marker)) name: (identifier) @name body: (block) @body) @test
  (#match? @_marker "Test$"))
((method_declaration type: (void_type) name: (identifier) @name body: (block) @body) @test
  (#match? @name "^test"))
((method_declaration name: (identifier) @name body: (block) @body) @program (#eq? @name "main"))
(method_declaration name: (_) @name) @definition
(constructor_declaration name: (_) @name) @definition
(class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(record_declaration name: (_) @name) @definition
(string_literal) @string
[(decimal_integer_literal) (decimal_floating_point_literal)] @number
[(identifier) (type_identifier)] @identifier
[(line_comment) (block_comment)] @ignored
((annotation name: (_) @_marker) @ignored (#not-match? @_marker "^(Value|Csv)Source$"))
(return_statement) @return
[(lambda_expression) (method_declaration)] @function

((expression_statement (method_invocation) @_call) @assertion (#match? @_call "^([A-Za-z]+[.])?assert"))
((method_invocation name: (_) @_method arguments: (argument_list) @operands) (#eq? @_method "assertEquals"))
((method_invocation name: (_) @_method arguments: (argument_list . (_) @expected .))
  (#eq? @_method "isEqualTo"))

(element_value_array_initializer (_) @row)
(array_initializer [(string_literal) (decimal_integer_literal)] @element)
((method_invocation object: (_) @_class
  arguments: (argument_list [(string_literal) (decimal_integer_literal)] @element))
  (#match? @_class "^(List|Arrays)$"))
(binary_expression operator: ["==" "!="]) @matched
(switch_label) @matched
((method_invocation name: (_) @_method arguments: (argument_list (_) @matched)) (#eq? @_method "equals"))
((method_invocation object: (string_literal) @matched name: (_) @_method) (#eq? @_method "equals"))
"""

GRAMMARS = (
    Grammar(
        suffixes=(".java",),
        loader="tree_sitter_java:language",
        query=_QUERY,
        declarations=DECLARATIONS,
        failure="if (true) throw new AssertionError();",
        test_prefix="test",
        constructor=r"(new \w+|List\.of|(Arrays\.)?asList)\([^()]*\)",
        trace=r"^\s+at |^\s+\.\.\. \d+ more",
        introspection=r"(currentThread|new \w+)\(\)\s*\.getStackTrace\(|\bStackWalker\b",
    ),
)
