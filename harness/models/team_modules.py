"""Give each spec and each export its own view of the modules that are not libraries.

Python keeps one module for each name, so two folders' `team.py` would otherwise be one, and an
edited file would stay as it was first imported.
"""

import importlib
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self

from harness.models.installed import is_library, is_pythons_or_ours, top_name


@dataclass(eq=False)
class _View:
    path: list[str] = field(default_factory=list)
    modules: dict[str, ModuleType] = field(default_factory=dict)


class TeamModules:
    """A context in which `home` is searched first, and no team module from outside it is loaded.

    Modules are imported afresh from their source, and kept for the next entry of the same object.
    On leaving, `sys.modules` and `sys.path` are as they were. Contexts nest in any order; threads
    take turns. In a `bundle`, `home` wins even over folders that the code adds to `sys.path`.
    """

    def __init__(self, home: Path | None, bundle: bool = False) -> None:
        self.home, self.bundle = home and home.resolve(), bundle
        self._view: _View | None = None
        # A later export may replace the folder before `predict` has imported all that it needs.
        files = self.home.rglob("*.py") if self.home and bundle else ()
        self._sources = {str(file): file.read_bytes() for file in files}

    def __enter__(self) -> Self:
        _turn.acquire()
        try:
            if self._view is None:
                self._view = _View([str(self.home)] * bool(self.home) + outside_path())
                importlib.invalidate_caches()
            _switch(_current_view(), self._view)
        except BaseException:
            _turn.release()
            raise
        if not _entered:
            sys.meta_path.insert(0, _Finder)
        _entered.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        try:
            leaving = _current_view()
            _entered.pop()
            if not _entered:
                sys.meta_path.remove(_Finder)
            _switch(leaving, _current_view())
        finally:
            _turn.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.home, self.bundle)

    @classmethod
    def afresh(cls) -> Self:
        """Like the context that is open, with nothing imported yet."""
        return cls(_entered[-1].home, _entered[-1].bundle) if _entered else cls(None)


_turn = threading.RLock()
_entered: list[TeamModules] = []
_outside = _View()


def outside_path() -> list[str]:
    """`sys.path` without what any context has added."""
    return list(_outside.path if _entered else sys.path)


def loaded_team_modules() -> dict[str, ModuleType]:
    loaded = sys.modules.copy()
    tops = {name for name in loaded if "." not in name and _is_teams(name)}
    return {name: module for name, module in loaded.items() if top_name(name) in tops}


def find_module(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """Where the open context would import a module from. `path` is its package's, if it has one."""
    home = _entered[-1].home if _entered else None
    if home and path is None and (at_home := PathFinder.find_spec(name, [str(home)])):
        if _entered[-1].bundle and not is_pythons_or_ours(name):
            return at_home
        elsewhere = PathFinder.find_spec(name, [p for p in sys.path if p != str(home)])
        if elsewhere and is_library(elsewhere):
            return elsewhere  # a script called xgboost.py beside the spec is not the library
    return _ask_python(name, path)


def _ask_python(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    finders = [f for f in sys.meta_path if f is not _Finder and hasattr(f, "find_spec")]
    return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)


def _is_teams(top: str) -> bool:
    if is_pythons_or_ours(top):
        return False
    spec = getattr(sys.modules.get(top), "__spec__", None)
    return isinstance(spec, ModuleSpec) and spec.name == top and not is_library(spec)


def _current_view() -> _View:
    return (_entered[-1]._view if _entered else None) or _outside


def _switch(old: _View, new: _View) -> None:
    if old is new:
        return
    old.path, old.modules = list(sys.path), loaded_team_modules()
    for name in old.modules:
        del sys.modules[name]
    sys.path[:] = new.path
    sys.modules.update(new.modules)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None and not _is_teams(top_name(name)):
            return None
        spec = find_module(name, path)
        is_source = spec and type(spec.loader) is SourceFileLoader
        if spec and spec.origin and is_source and (path is not None or not is_library(spec)):
            spec.loader = _SourceLoader(name, spec.origin)
        return spec


class _SourceLoader(SourceFileLoader):
    """A .pyc file misses an edit that keeps the source's size and the second of its last change."""

    def get_code(self, fullname: str) -> CodeType:
        kept = _entered[-1]._sources if _entered else {}
        source = kept[self.path] if self.path in kept else self.get_data(self.path)
        return self.source_to_code(source, self.path)
