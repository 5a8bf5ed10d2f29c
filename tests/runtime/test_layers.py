"""`samplers` sees only callables and arrays."""

import ast
from pathlib import Path

import samplers


def test_samplers_imports_neither_sympy_nor_derive():
    imported = set()
    for file in Path(samplers.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert "numpy" in imported and not imported & {"sympy", "derive"}
