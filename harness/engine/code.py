"""The code and the library versions that a result depends on, found by following imports."""

import ast
import contextlib
import hashlib
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from harness.seeds import digest
from harness.user_cache import cached

_ROOT = Path(__file__).parents[2]
# It imports every adapter, and a model's results depend on its own alone.
_REGISTRY = "harness.models.registry"
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
_PARSER = sys.version.encode() + Path(__file__).read_bytes()  # all that `_outline` depends on


@dataclass(frozen=True)
class _Module:
    digest: str
    imports: frozenset[str]


@cache
def code_of(*modules: str) -> str:
    """A hash of these modules of harness, and of all of harness that they import in turn."""
    return digest([_module(name).digest for name in sorted(imported_by(*modules))])[:16]


def imports_of(module: str) -> frozenset[str]:
    return _module(module).imports


def imported_by(*modules: str) -> set[str]:
    found = {name for name in modules if _path(name)}
    pending = list(found)
    for name in pending:
        new = imports_of(name) - found if name != _REGISTRY else set()
        pending += new
        found |= new
    return found


def file_digest(path: Path) -> str:
    """Comments, docstrings and layout cannot change a result, so they are left out."""
    content = path.read_bytes()
    with contextlib.suppress(SyntaxError, ValueError):  # compiled code: its bytes stand for it
        content = _canonical(ast.parse(content)).encode()
    return hashlib.sha256(content).hexdigest()


@cache
def _module(name: str) -> _Module:
    path = _path(name)
    assert path
    source = path.read_bytes()
    # Parsing every module would take half a second before any worker could start.
    key = hashlib.sha256(_PARSER + source).hexdigest()
    own, imports = json.loads(cached(f"code/{key}.json", partial(_outline, source)))
    return _Module(own, frozenset(filter(_path, imports)))


def _outline(source: bytes) -> bytes:
    """A module's hash and the names that it imports, as JSON."""
    tree = ast.parse(source)
    imports = list(_imports(tree))
    return json.dumps([hashlib.sha256(_canonical(tree).encode()).hexdigest(), imports]).encode()


@cache
def _path(name: str) -> Path | None:
    if not name.startswith("harness."):
        return None
    base = _ROOT.joinpath(*name.split("."))
    return next(filter(Path.is_file, [base.with_suffix(".py"), base / "__init__.py"]), None)


def _imports(node: ast.AST) -> Iterator[str]:
    """Those inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield str(node.module)
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _imports(child)


def _canonical(node: object) -> str:
    """Like `ast.dump`, but the same in every Python, whose later versions add empty fields."""
    if isinstance(node, list):
        return f"[{','.join(map(_canonical, node))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
        del node.body[0]
    parts = [
        f"{name}={_canonical(value)}"
        for name in node._fields
        if (value := getattr(node, name, None)) is not None and value != []
    ]
    return f"{type(node).__name__}({','.join(parts)})"
