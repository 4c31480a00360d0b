"""What a kind of model runs on: its code and its libraries."""

import importlib.metadata
from dataclasses import dataclass
from functools import cache

from harness.engine.code import code_of, file_digest, imported_by, imports_of
from harness.models.installed import distributions_of
from harness.models.registry import adapter_for
from harness.seeds import digest

_ALWAYS = ("numpy", "pandas", "scipy", "scikit-learn", "optuna")
_PLAN, _TASK = "harness.engine.plan", "harness.engine.task"


@dataclass(frozen=True)
class Environment:
    code: str  # a hash of its adapter's, and of a team's own modules
    versions: dict[str, str]


def environment(kind: str) -> Environment:
    adapter = adapter_for(kind)
    files, distributions = adapter.outside_code(kind)
    libraries = [name for name in adapter.libraries if not name.startswith("sklearn")]
    versions = {name: version(name) for name in (*_ALWAYS, *libraries, *distributions)}
    return Environment(digest(code_of(adapter.__module__), list(map(file_digest, files))), versions)


def training_code(environment: Environment) -> str:
    """A model's code with that of every task, as a manifest records it and a cluster must match."""
    tasks = [name for name in imported_by(_PLAN) - {_PLAN} if _TASK in imports_of(name)]
    return digest(environment.code, code_of(*tasks))[:16]


@cache
def version(library: str) -> str:
    return importlib.metadata.version(distribution(library))


def distribution(library: str) -> str:
    """The name that a library is installed under, such as xgboost-cpu for xgboost."""
    if any(importlib.metadata.distributions(name=library)):
        return library
    return next(iter(distributions_of(library)), library)
