import ast
from pathlib import Path

import pytest

import sunpy_features

FORBIDDEN = {
    "core": ("sunpy_features.mbp", "sunpy_features.sunspots", "torch"),
    "mbp": ("sunpy_features.sunspots",),
    "sunspots": ("sunpy_features.mbp",),
    "nn": ("sunpy.", "astropy.", "sunpy_features.mbp", "sunpy_features.sunspots"),
}


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    imported = set()
    for path in (Path(sunpy_features.__file__).parent / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {f"{prefix}{alias.name}." for alias in node.names}
    assert "numpy." in imported
    assert not [name for name in imported if name.startswith(FORBIDDEN[package])]
