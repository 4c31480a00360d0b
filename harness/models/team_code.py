"""Find all the code behind a team's estimator, to key its results and to bundle it."""

import ast
import contextlib
import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, all_suffixes
from pathlib import Path

from harness.models.installed import (
    distributions_of,
    installations,
    is_pythons_or_ours,
    location,
    top_name,
)
from harness.models.team_factory import task_argument
from harness.models.team_modules import TeamModules, find_module, loaded_team_modules

__all__ = ["TeamCode", "TeamModules", "imports_in", "team_code"]

_IMPORTERS = ("import_module", "__import__", "resolve_name")


@dataclass(frozen=True)
class TeamCode:
    sources: dict[str, Path]  # the team's modules, by name
    files: list[Path]  # all whose content can change a result
    distributions: list[str]  # the libraries that the modules import
    packages: dict[str, Path]  # the folders of the team's top-level packages

    def bundled(self) -> dict[Path, Path]:
        """What an export must carry, by its place there. A package goes whole, with its data."""
        places = {}
        for name, file in self.sources.items():
            parts = name.split(".")
            places[Path(*(parts if file.stem == "__init__" else parts[:-1]), file.name)] = file
        for name, folder in self.packages.items():
            for file in filter(Path.is_file, folder.rglob("*")):
                inside = file.relative_to(folder)
                if not any(part.startswith((".", "__pycache__")) for part in inside.parts):
                    places[name / inside] = file
        return places


def team_code(kind: str) -> TeamCode:
    """The code of `module:name`, as the open `TeamModules` finds it.

    Importing shows what really loads, and which folders the code adds to `sys.path`. Reading the
    sources then shows what `fit` and `predict` would import later.
    """
    module = kind.partition(":")[0]
    with TeamModules.afresh():
        importlib.import_module(module)
        for classifies in (True, False):
            with contextlib.suppress(Exception):  # it may need arguments; `Custom.check` reports it
                factory = pkgutil.resolve_name(kind)
                factory(**task_argument(factory, classifies))
        survey = _Survey(top_name(module))
        survey.follow([module, *loaded_team_modules()])
        return TeamCode(
            dict(sorted(survey.sources.items())),
            [file for _, file in sorted(survey.sources.items())] + sorted(survey.installed_files),
            sorted({found for name in survey.libraries for found in distributions_of(name)}),
            survey.packages,
        )


def imports_in(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that an import statement might load as a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = _absolute("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


class _Survey:
    def __init__(self, top: str) -> None:
        self.sources: dict[str, Path] = {}
        self.packages: dict[str, Path] = {}
        self.libraries: set[str] = set()
        self.installed_files: set[Path] = set()
        self._top = top
        self._specs: dict[str, ModuleSpec | None] = {}  # None for what is not the team's
        self._folders: list[str] = []  # that a function might add to `sys.path`
        self._guesses: list[str] = []  # what an import by a computed name might load
        self._computes_names = False

    def follow(self, names: list[str]) -> None:
        for name in names:  # the list grows as we go
            self._visit(name, names)
            if self._computes_names:
                names += self._guesses
                self._guesses = []

    def _visit(self, name: str, names: list[str]) -> ModuleSpec | None:
        if name not in self._specs:
            self._specs[name] = spec = self._find(name, names)
            if spec and spec.origin:
                self.sources[name] = Path(spec.origin)
                names += self._read(Path(spec.origin), spec.parent or "")
            if spec and spec.submodule_search_locations:
                self._guesses.append(f"{name}.*")
        return self._specs[name]

    def _find(self, name: str, names: list[str]) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if is_pythons_or_ours(name) or not (last.isidentifier() or last == "*"):
            return None
        if parent:
            package = self._visit(parent, names)
            path = list(package.submodule_search_locations or ()) if package else []
            if last == "*":
                names += (f"{parent}.{found.name}" for found in pkgutil.iter_modules(path))
            # By its last name: a namespace package would look for its parent in `sys.modules`.
            spec = PathFinder.find_spec(last, path)
            if spec:
                spec.name = name
                if spec.origin is None:
                    folders = (Path(folder, last) for folder in path)
                    spec.submodule_search_locations = [str(f) for f in folders if f.is_dir()]
            return spec
        spec = getattr(sys.modules.get(name), "__spec__", None) or find_module(name, None)
        spec = spec or PathFinder.find_spec(name, self._folders)
        place = spec and location(spec)
        if not spec or not place or self._note_library(name, Path(place)):
            return None
        if spec.origin and spec.submodule_search_locations:
            self.packages[name] = Path(place)
        return spec

    def _note_library(self, name: str, place: Path) -> bool:
        found = installations(name, place.parent)
        if all(each.direct and not each.compiled for each in found):
            return False
        self.libraries.add(name)
        if name != "sklearn" and (name == self._top or any(each.direct for each in found)):
            files = place.rglob("*") if place.is_dir() else [place]
            suffixes = set(all_suffixes()) - {".pyc"}
            self.installed_files.update(file for file in files if file.suffix in suffixes)
        return True

    def _read(self, file: Path, package: str) -> list[str]:
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):  # compiled, or broken and perhaps never imported
            return []
        nodes, names = list(ast.walk(tree)), list(imports_in(tree, package))
        texts = [text for text in map(_text, nodes) if text and len(text) < 250]
        self._guesses += (text.partition(":")[0].strip(".") for text in texts)
        for node in nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_IMPORTERS):
                name = _text(node.args[0]) if node.args else None
                if name and not name.startswith("."):
                    names.append(name.partition(":")[0])
                else:
                    self._computes_names = True
                    self._guesses += _neighbours(file, package)
        if any(isinstance(n, ast.Attribute) and ast.unparse(n) == "sys.path" for n in nodes):
            folders = (base / text for base in file.parents[:2] for text in texts)
            self._folders += filter(os.path.isdir, map(str, folders))
        return names


def _neighbours(file: Path, package: str) -> list[str]:
    """The modules beside a top-level module, unless it is installed."""
    if package or file.parent.name in ("site-packages", "dist-packages"):
        return []
    return sorted(other.stem for other in file.parent.glob("*.py"))


def _text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _absolute(name: str, package: str) -> str:
    try:
        return importlib.util.resolve_name(name, package)
    except ImportError:  # a relative import outside a package, which would fail if it ran
        return ""
