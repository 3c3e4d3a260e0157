"""Reading code by its syntax. It knows no language: each declares a `Grammar`."""

from assay.syntax.grammar import Grammar, grammar_for
from assay.syntax.outline import Definition, Equality, LiteralValue, Outline, Span, TestCase, outline

__all__ = [
    "Definition",
    "Equality",
    "Grammar",
    "LiteralValue",
    "Outline",
    "Span",
    "TestCase",
    "grammar_for",
    "outline",
]
