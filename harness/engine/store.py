"""A run's datasets. Each is read once to be checked, and again when its jobs come up."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.data.dataset import Dataset
from harness.errors import InputError

Views = dict[str, Dataset]  # a dataset and its holdout as the models see them, by fingerprint

_KEPT_BYTES = 40e6  # in all; little beside the libraries, and it spares small tables a second read


@dataclass(frozen=True)
class _Source:
    read: Callable[[], Views]
    fingerprints: set[str]


class DatasetStore:
    def __init__(self) -> None:
        self._sources: dict[str, _Source] = {}
        self._kept: dict[str, Views] = {}
        self._room = _KEPT_BYTES

    def add(self, name: str, views: Views, read_again: Callable[[], Views], alone: bool) -> None:
        """A dataset that is `alone` in its run is needed at once, so it stays whatever its size."""
        self._sources[name] = _Source(read_again, set(views))
        size = sum(data.features.memory_usage().sum() for data in views.values())
        if alone or size <= self._room:
            self._kept[name] = views
            self._room -= size

    def read(self, name: str) -> Views:
        """Raises `InputError` if the source no longer gives the rows that were checked."""
        if name in self._kept:
            return self._kept[name]
        try:
            views = self._sources[name].read()
        except Exception as error:  # it could be read before, so the fault is not the program's
            raise InputError(f"{name} can no longer be read: {error}") from None
        if views.keys() != self._sources[name].fingerprints:
            raise InputError(f"{name} has changed since the run began.")
        return views

    def take(self, name: str) -> Views:
        """Read it, and keep it no longer."""
        views = self.read(name)
        self._kept.pop(name, None)
        return views
