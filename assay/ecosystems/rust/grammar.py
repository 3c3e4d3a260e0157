"""Rust's syntax, with libtest's tests."""

from assay.ecosystems.rust.declarations import DECLARATIONS
from assay.syntax import Grammar

_QUERY = r"""
((attribute_item (attribute . (_) @_marker)) . [(attribute_item) (line_comment)]*
  . (function_item name: (identifier) @name body: (block) @body) @test (#match? @_marker "(^|::|_)test$"))
[(attribute_item) (line_comment)] @attribute
(function_item name: (_) @name) @definition
(struct_item name: (_) @name) @definition
(enum_item name: (_) @name) @definition
(trait_item name: (_) @name) @definition
[(string_literal) (raw_string_literal)] @string
[(integer_literal) (float_literal)] @number
[(identifier) (field_identifier) (type_identifier)] @identifier
[(line_comment) (block_comment) (attribute_item) (inner_attribute_item) (array_type)] @ignored
(field_expression field: (integer_literal) @ignored)
(token_tree "." . (integer_literal) @ignored)
(return_expression) @return
[(closure_expression) (function_item)] @function

((expression_statement (macro_invocation macro: (identifier) @_macro)) @assertion (#match? @_macro "^assert"))
((macro_invocation macro: (identifier) @_macro (token_tree) @operands) (#eq? @_macro "assert_eq"))

(for_expression value: (array_expression (tuple_expression) @row))
(reference_expression (array_expression [(string_literal) (integer_literal)] @element !length))
((macro_invocation macro: (identifier) @_macro (token_tree [(string_literal) (integer_literal)] @element))
  (#eq? @_macro "vec"))
(binary_expression operator: ["==" "!="]) @matched
(match_pattern) @matched
"""

GRAMMARS = (
    Grammar(
        suffixes=(".rs",),
        loader="tree_sitter_rust:language",
        query=_QUERY,
        declarations=DECLARATIONS,
        failure="assert!(false);",
        test_prefix="test_",
        constructor=r"(Some|Ok|\w+::new)\([^()]*\)|vec!\[[^()]*\]|[A-Z]\w* \{[^()]*\}",
        trace=r"^thread .* panicked at \S+$|^note: |^stack backtrace|^\s+(\d+: |at )",
        introspection=r"\bBacktrace::|\bthread::current\(\)\s*\.name\(|\bcfg!\(\s*test\s*\)",
    ),
)
