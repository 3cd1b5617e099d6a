"""Imports follow the order of the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_imports_point_one_way():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`[^|]*)\|", table, re.M)
    layer = {name: i for i, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    for path in (ROOT / "hetsim").rglob("*.py"):
        own = path.relative_to(ROOT / "hetsim").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and own in layer:
                for alias in node.names:
                    package, other, *_ = f"{node.module}.{alias.name}".split(".")
                    assert package != "hetsim" or layer[other] <= layer[own], (
                        f"{path} imports {other}"
                    )
        assert own in layer or own.startswith("__")
