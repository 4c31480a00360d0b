"""Does boosting beat the forest on your data, by how much, is the gap real, and why?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api.results import Results
    from harness.api.running import run
    from harness.errors import InputError
    from harness.export.loading import load_model
    from harness.spec.schema import Spec

__all__ = ["InputError", "Results", "Spec", "load_model", "run"]

_HOMES = {
    "InputError": "errors",
    "Results": "api.results",
    "Spec": "spec.schema",
    "load_model": "export.loading",
    "run": "api.running",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `harness --help` and `harness.gbm` stay light."""
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """For completion in a notebook."""
    return sorted({*globals(), *__all__})
