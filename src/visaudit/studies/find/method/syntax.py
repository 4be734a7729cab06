"""Reads an answer's code as a tree. The tree is inspected, and never compiled or run."""

import ast
import warnings

from visaudit.studies.find.method.probe import RefusedError

MAX_CHARACTERS, MAX_NODES = 800, 400


def expression_tree(code: str) -> ast.expr:
    if not code.strip():
        raise RefusedError("there is no code")
    if len(code) > MAX_CHARACTERS:
        raise RefusedError(f"the code has over {MAX_CHARACTERS} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise RefusedError("the code is not a single expression") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_NODES:
        raise RefusedError(f"the code has over {MAX_NODES} parts")
    return tree
