"""A job is the tasks that one worker runs together, because they share a fitted model."""

import traceback
from dataclasses import dataclass, field
from typing import Any, Self

from harness.data.dataset import Dataset
from harness.engine.task import Result, Task
from harness.models.pipeline import ModelConfig


@dataclass(frozen=True)
class Outline:
    """What planning needs to know of a `Dataset`, once its rows have left memory."""

    fingerprint: str
    n_rows: int
    features: list[str]
    labels: tuple[str, ...]

    @classmethod
    def of(cls, data: Dataset) -> Self:
        return cls(data.fingerprint, len(data), list(data.features), data.labels)

    @property
    def n_values(self) -> int:
        return self.n_rows * len(self.features)


@dataclass(frozen=True, eq=False)
class Job:
    """Its names are the user's, and are in no key."""

    dataset: str
    model: str
    purpose: str  # such as "repeat 0, fold 2"
    outline: Outline  # of the data that its tasks run on
    config: ModelConfig
    tasks: tuple[Task[Any], ...]  # those whose results are kept, each after its dependencies
    repeat: int = 0
    fold: int = 0
    trains: bool = True

    @property
    def data(self) -> str:
        return self.outline.fingerprint

    def __str__(self) -> str:
        return f"{self.dataset} / {self.model} / {self.purpose}"


@dataclass(frozen=True)
class Outcome:
    results: dict[str, Any] = field(default_factory=dict)  # by key; those before any error
    error: str | None = None
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Batch:
    """What travels to a worker: a job's missing tasks, and the stored results that they need."""

    dataset: str
    data: str  # a fingerprint
    config: ModelConfig
    tasks: list[Task[Any]]
    known: dict[str, Any]

    @property
    def key(self) -> str:
        return self.tasks[0].key

    def run(self, data: Dataset) -> Outcome:
        result_of, results = _Results(data, dict(self.known)), {}
        try:
            for task in self.tasks:
                results[task.key] = result_of(task)
        except Exception as error:
            return Outcome(results, "".join(traceback.format_exception_only(error)).strip()[:2000])
        return Outcome(results)


@dataclass(frozen=True)
class _Results:
    """Runs each task once. A closure would be in a cycle, and keep the data and a forest alive."""

    data: Dataset
    computed: dict[str, Any]

    def __call__(self, task: Task[Result]) -> Result:
        if task.key not in self.computed:
            self.computed[task.key] = task.run(self.data, self)
        result: Result = self.computed[task.key]
        return result
