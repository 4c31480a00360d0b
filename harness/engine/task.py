"""A task is a pure function of its fields and of one dataset, so a hash can name its result."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import joblib

from harness.data.dataset import Dataset
from harness.engine.code import code_of
from harness.records import as_plain
from harness.seeds import digest

Result = TypeVar("Result")


class ResultOf(Protocol):
    def __call__(self, task: "Task[Result]", /) -> Result: ...


@dataclass(frozen=True, eq=False)
class Task(ABC, Generic[Result]):
    """Those of its fields that are tasks, or tuples of tasks, are its dependencies."""

    # The record that the cache keeps. Without one, the result lives only as long as its job.
    stores: ClassVar[type | None] = None
    awaited: ClassVar[bool] = False  # by other jobs, so it runs ahead of the rest of its own

    @abstractmethod
    def run(self, data: Dataset, result_of: ResultOf) -> Result: ...

    @cached_property
    def key(self) -> str:
        """A hash of its fields, its code, and its dependencies' keys."""
        own = json.dumps(as_plain(self), sort_keys=True, default=_identity)
        return digest(type(self).__name__, own, code_of(type(self).__module__))

    def stored_dependencies(self) -> Iterator["Task[Any]"]:
        """The nearest tasks upstream whose results are kept."""
        for field in fields(self):
            value = getattr(self, field.name)
            for task in value if isinstance(value, tuple) else (value,):
                if isinstance(task, Task):
                    yield from [task] if task.stores else task.stored_dependencies()


def _identity(value: Any) -> Any:
    """A team's own object is known by its content: two that differ can print alike."""
    if isinstance(value, Task):
        return value.key
    return as_plain(value) if type(value).__module__.startswith("harness.") else joblib.hash(value)
