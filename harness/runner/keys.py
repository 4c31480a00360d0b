"""A task's key: a hash of all that determines its outcome, code and library versions included."""

import dataclasses
import hashlib
import importlib.metadata
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness.models.installed import distributions_of
from harness.models.registry import adapter_for
from harness.models.team_code import team_code
from harness.runner.tasks import Task
from harness.seeds import digest

_PACKAGE = Path(__file__).parents[1]
# Not listed: reading files, whose effect is in the fingerprint, and analysis and reporting.
_TRAINING_CODE = (
    *("metrics.py", "seeds.py", "text.py", "data/dataset.py", "data/folds.py"),
    *("models/constant.py", "models/encoding.py", "models/pipeline.py", "models/predictor.py"),
    *("search/*.py", "runner/probes.py", "runner/tasks.py"),
)
_ALWAYS = ("numpy", "pandas", "scipy", "scikit-learn", "optuna")


@dataclasses.dataclass(frozen=True)
class Environment:
    """What a kind of model runs on."""

    code: str
    versions: dict[str, str]


def environment(kind: str) -> Environment:
    adapter = adapter_for(kind)
    shared = [path for pattern in _TRAINING_CODE for path in sorted(_PACKAGE.glob(pattern))]
    libraries = [name for name in adapter.libraries if not name.startswith("sklearn")]
    libraries += team_code(kind).distributions if ":" in kind else []
    versions = {name: version(name) for name in (*_ALWAYS, *libraries)}
    return Environment(_hash_files(shared + adapter.sources(kind)), versions)


def task_key(task: Task, runs_on: Environment) -> str:
    fields = json.dumps(dataclasses.asdict(task), sort_keys=True, default=repr)
    return digest(type(task).__name__, fields, runs_on.code, runs_on.versions)


@cache
def version(library: str) -> str:
    return importlib.metadata.version(distribution(library))


def distribution(library: str) -> str:
    """The name that a library is installed under, such as xgboost-cpu for xgboost."""
    if any(importlib.metadata.distributions(name=library)):
        return library
    return next(iter(distributions_of(library)), library)


def _hash_files(paths: Iterable[Path]) -> str:
    content = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in paths)
    return hashlib.sha256(content).hexdigest()[:16]
