"""What JavaScript and TypeScript declare, and what their tests ask for by name.

`assay.audit.code` explains the captures.
"""

_SHARED = """
[(function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body)
  (generator_function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body)
  (method_definition name: (_) @name parameters: (_) @parameters body: (_) @body)] @declaration @function
((method_definition name: (_) @name) @constructor (#eq? @name "constructor"))
(class_declaration name: (_) @name body: (_) @body) @declaration @scope
(variable_declarator name: (identifier) @name value: (_)? @body) @declaration @variable
(variable_declarator name: (identifier) @name
  value: (_ parameters: (_) @parameters body: (_) @body)) @declaration
(export_statement declaration: [
  (function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body)
  (class_declaration name: (_) @name body: (_) @body)]) @declaration
(export_statement declaration: (lexical_declaration . (variable_declarator name: (identifier) @name
  value: (_) @body))) @declaration @variable
(export_statement declaration: (lexical_declaration . (variable_declarator name: (identifier) @name
  value: (_ parameters: (_) @parameters body: (_) @body)))) @declaration
(assignment_expression left: (member_expression property: (_) @name) right: (_) @body)
  @declaration @variable @member
(assignment_expression left: (member_expression property: (_) @name)
  right: (_ parameters: (_) @parameters body: (_) @body)) @declaration @member
(export_specifier [name: (_) alias: (_)] @name .) @import
[(arrow_function) (function_expression)] @function
(arrow_function parameter: (_) @local)
(comment) @comment

(call_expression function: [(identifier) @callee (member_expression property: (_) @callee)]
  arguments: (_) @arguments)
(new_expression constructor: [(identifier) @callee (member_expression property: (_) @callee)]
  arguments: (_) @arguments)
[(pair key: (property_identifier) @key) (shorthand_property_identifier) @key]
(shorthand_property_identifier_pattern) @reference
(regex pattern: (_) @text)
((call_expression function: (member_expression property: (_) @_check)
  arguments: (arguments (identifier) @error))
  (#match? @_check "^(toThrow|toThrowError|throws?|rejects|rejectedWith)$") (#match? @error "^[A-Z]"))
"""
DECLARATIONS = (
    _SHARED
    + """
(field_definition property: (_) @name value: (_)? @body) @declaration @variable
(formal_parameters (identifier) @local)
"""
)
TYPED_DECLARATIONS = (
    _SHARED
    + """
(public_field_definition name: (_) @name value: (_)? @body) @declaration @variable
[(interface_declaration name: (_) @name body: (_) @body) (enum_declaration name: (_) @name body: (_) @body)
  (abstract_class_declaration name: (_) @name body: (_) @body)] @declaration @scope
(type_alias_declaration name: (_) @name value: (_) @body) @declaration @scope
(property_signature name: (_) @name) @declaration @variable
(method_signature name: (_) @name parameters: (_) @parameters) @declaration
(enum_body [(property_identifier) @name @declaration
  (enum_assignment name: (_) @name value: (_) @body) @declaration])
(required_parameter pattern: (identifier) @local)
(type_identifier) @reference
"""
)
