"""What Rust code declares. `assay.audit.code` explains the captures."""

DECLARATIONS = """
(function_item name: (_) @name parameters: (_) @parameters body: (_) @body) @declaration @function
(function_signature_item name: (_) @name parameters: (_) @parameters) @declaration
[(struct_item name: (_) @name body: (field_declaration_list)? @body)
  (enum_item name: (_) @name body: (_) @body) (trait_item name: (_) @name body: (_) @body)]
  @declaration @scope
(impl_item type: (_) @name) @scope
[(type_item name: (_) @name) (enum_variant name: (_) @name) (mod_item name: (_) @name body: (_)? @body)
  (macro_definition name: (_) @name . (_) @body)] @declaration
[(field_declaration name: (_) @name) (const_item name: (_) @name value: (_)? @body)
  (static_item name: (_) @name value: (_)? @body)] @declaration @variable
(use_declaration (visibility_modifier) argument: [(scoped_identifier name: (_) @name)
  (use_as_clause alias: (_) @name) (scoped_use_list list: (use_list (identifier) @name))]) @import
(closure_expression) @function
[(let_declaration pattern: (identifier) @local) (parameter pattern: (identifier) @local)
  (closure_parameters (identifier) @local) (tuple_pattern (identifier) @local)]
[(line_comment) (block_comment)] @comment

((attribute . (_) @_attribute arguments: (token_tree (string_literal (string_content) @text)))
  (#match? @_attribute "^(should_panic|error|display|serde)$"))
"""
