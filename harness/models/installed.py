"""Tell an installed library from a team's own code, and find the distribution of a module."""

import importlib.metadata
import sys
import sysconfig
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@dataclass(frozen=True)
class Installation:
    distribution: importlib.metadata.Distribution
    direct: bool  # from a folder, file or repository: its version says little about its code
    from_folder: bool
    compiled: bool


def top_name(module: str) -> str:
    return module.partition(".")[0]


def is_pythons_or_ours(module: str) -> bool:
    name = top_name(module)
    return name in sys.stdlib_module_names or name in ("harness", "__main__", "__mp_main__")


def is_library(top: ModuleSpec) -> bool:
    """Whether a top-level module is the same for every team, and so stays imported."""
    return is_pythons_or_ours(top.name) or _is_library(top.name, location(top))


def location(spec: ModuleSpec) -> str | None:
    """A package's folder or a module's file."""
    file = spec.origin if spec.has_location else None
    return next(iter(spec.submodule_search_locations or ()), file)


def installations(name: str, folder: Path) -> list[Installation]:
    """What put a top-level module in this folder."""
    if not folder.is_dir():
        return []
    return _installations_by_module(folder, folder.stat().st_mtime_ns).get(name, [])


def distributions_of(name: str) -> list[str]:
    """The distributions that provide a top-level module, such as xgboost-cpu for xgboost."""
    found = next(filter(None, (installations(name, Path(entry)) for entry in sys.path)), [])
    return sorted(each.distribution.name for each in found)


@cache
def _is_library(name: str, place: str | None) -> bool:
    if place is None or Path(place).parent == _STANDARD_LIBRARY:
        return True
    found = installations(name, Path(place).parent)
    return any(each.compiled or not each.from_folder for each in found)


@lru_cache(maxsize=64)
def _installations_by_module(folder: Path, modified: int) -> dict[str, list[Installation]]:
    """`packages_distributions` takes ten times as long, and does not say where a module is."""
    found = defaultdict(list)
    for distribution in importlib.metadata.distributions(path=[str(folder)]):
        record = distribution.read_text("RECORD") or ""
        if not record and folder.name not in ("site-packages", "dist-packages"):
            continue  # what a build leaves beside the sources
        files = [line.partition(",")[0] for line in record.splitlines()]
        by_conda = (distribution.read_text("INSTALLER") or "").strip() == "conda"
        # conda's packages keep the address of the folder that they were built in.
        origin = "" if by_conda else distribution.read_text("direct_url.json") or ""
        compiled = any(file.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)
        installation = Installation(distribution, bool(origin), '"dir_info"' in origin, compiled)
        names = {top_name(file.partition("/")[0]) for file in files}
        for name in names or (distribution.read_text("top_level.txt") or "").split():
            found[name].append(installation)
    return dict(found)
