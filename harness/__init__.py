"""Does boosting beat the forest on your data, by how much, is the gap real, and why?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.commands.run import run
    from harness.errors import InputError
    from harness.export.loading import load_model
    from harness.spec.schema import Spec
    from harness.study.results import Results

__all__ = ["InputError", "Results", "Spec", "load_model", "run"]

_HOMES = {
    "InputError": "errors",
    "Results": "study.results",
    "Spec": "spec.schema",
    "load_model": "export.loading",
    "run": "commands.run",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `harness --help` and `harness.gbm` stay light."""
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.{_HOMES[name]}"), name)
