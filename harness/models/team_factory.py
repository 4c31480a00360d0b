"""Tell a team's factory which kind of estimator a dataset needs."""

import inspect
from typing import Any

_CLASSIFICATION, _REGRESSION = "classification", "regression"


def task_argument(factory: Any, classifies: bool) -> dict[str, str]:
    """Nothing if it takes no `task`, or if the default shows that it means something else by it."""
    task = inspect.signature(factory).parameters.get("task")
    if task is None or task.default not in (task.empty, None, _CLASSIFICATION, _REGRESSION):
        return {}
    return {"task": _CLASSIFICATION if classifies else _REGRESSION}
