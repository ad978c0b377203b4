"""How many things of each kind a program lists. "Four formats" is then a fact about the code, and no result."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ari_shared.base.python_source import parse_python


def listed_in(programs: Iterable[str]) -> dict[str, list[int]]:
    """By noun, without its plural's `s`, the lengths of the lists of names that Python code writes out.

    A list's nouns are the words of the variable that takes it, and the plurals in the docstrings around it.
    """
    found = defaultdict[str, set[int]](set)
    for program in programs:
        try:
            tree = parse_python(program)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue  # it is in another language
        for noun, length in _lists(tree):
            found[noun.removesuffix("s")].add(length)
    return {noun: sorted(lengths) for noun, lengths in sorted(found.items())}


def _lists(tree: ast.AST) -> Iterator[tuple[str, int]]:
    for scope in ast.walk(tree):
        if isinstance(scope, ast.Module | ast.FunctionDef | ast.ClassDef):
            plurals = re.findall(r"\b[a-z]{3,}s\b", (ast.get_docstring(scope) or "").lower())
            for variable, length in filter(None, map(_list_in, ast.walk(scope))):
                yield from ((noun, length) for noun in [*re.findall("[a-z]{3,}", variable.lower()), *plurals])


def _list_in(node: ast.AST) -> tuple[str, int] | None:
    """The variable that takes a list or loops over it, and the list's length."""
    match node:
        case (
            ast.Assign([ast.Name(variable)], value)
            | ast.AnnAssign(ast.Name(variable), _, value)
            | ast.For(ast.Name(variable), value)
            | ast.comprehension(ast.Name(variable), value)
        ):
            items = value.keys if isinstance(value, ast.Dict) else getattr(value, "elts", [])
            are_names = all(isinstance(one, ast.Constant) and isinstance(one.value, str) for one in items)
            return (variable, len(items)) if are_names and len(items) > 1 else None
    return None
