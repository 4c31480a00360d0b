"""The datasets and suites that a spec can name, and what a list of such names stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field, RootModel

from harness.errors import InputError, unknown
from harness.spec.document import Document
from harness.spec.schema import DatasetEntry, DatasetSpec, SuiteSpec

SHARED_CATALOGUE = Path(__file__).with_name("catalogue.yaml")
TEAM_CATALOGUE = "datasets.yaml"  # beside the spec; its entries win


class _Entries(RootModel[list[DatasetEntry]]):
    root: list[DatasetEntry] = Field(min_length=1)


@dataclass(frozen=True)
class Listed:
    """A dataset with its source, and the entry of a list that stands for it."""

    dataset: DatasetSpec
    index: int
    in_suite: bool


@dataclass
class Catalogue:
    datasets: dict[str, DatasetSpec] = field(default_factory=dict)
    suites: dict[str, list[DatasetSpec]] = field(default_factory=dict)

    def add(self, document: Document) -> None:
        """Suites are resolved at once, so a later file cannot change them, and none can loop."""
        if not isinstance(document.content, dict):
            raise InputError(f"{document.name}: a catalogue maps each name to a dataset's keys.")
        for name, entry in document.content.items():
            if not isinstance(entry, list):
                named = {"name": name, **entry} if isinstance(entry, dict) else entry
                self.datasets[name] = document.validate(DatasetSpec, named, name)
        for name, entry in document.content.items():
            if isinstance(entry, list):
                entries = document.validate(_Entries, entry, name).root
                with document.blame(name):
                    self.suites[name] = [each.dataset for each in self.expand(entries)]

    def expand(self, entries: Sequence[DatasetSpec]) -> list[Listed]:
        """Each dataset once, where it first appears. An entry of its own replaces a suite's."""
        by_name: dict[str, list[Listed]] = {}
        for index, entry in enumerate(entries):
            datasets = self._datasets_of(entry, index)
            try:
                _check_keys(entry, datasets)
            except InputError as error:
                raise InputError(str(error), index, *error.place) from None
            for dataset in datasets:
                listed = Listed(dataset, index, isinstance(entry, SuiteSpec))
                by_name.setdefault(dataset.name, []).append(listed)
        return list(map(_settled, by_name.values()))

    def _datasets_of(self, entry: DatasetSpec, index: int) -> list[DatasetSpec]:
        if isinstance(entry, SuiteSpec):
            if entry.suite not in self.suites:
                raise unknown("suite", entry.suite, self.suites, index, "suite")
            return [_changed(member, entry) for member in self.suites[entry.suite]]
        if entry.sources:
            return [entry]
        if entry.name in self.datasets:
            return [_changed(self.datasets[entry.name], entry)]
        if entry.name in self.suites:
            raise InputError(f"'{entry.name}' is a suite; write {{suite: {entry.name}}}.", index)
        raise unknown("dataset (one of your own needs a `path`)", entry.name, self.datasets, index)


def read_catalogue(folder: Path) -> Catalogue:
    catalogue = Catalogue()
    for path in filter(Path.exists, [SHARED_CATALOGUE, folder / TEAM_CATALOGUE]):
        catalogue.add(Document.read(path))
    return catalogue


def _changed(dataset: DatasetSpec, entry: DatasetSpec) -> DatasetSpec:
    """The entry's own keys win, except that columns to drop add up: the dataset's may be leaks."""
    changes = {key: getattr(entry, key) for key in entry.model_fields_set - {"suite"}}
    return dataset.model_copy(update=changes | {"drop": dataset.drop + entry.drop})


def _check_keys(entry: DatasetSpec, datasets: list[DatasetSpec]) -> None:
    """Those whose use shows only once the entry has the catalogue's keys too."""
    for dataset in datasets:
        dataset.check_bands()
    for key in () if any(dataset.generator for dataset in datasets) else ("rows", "seed"):
        if getattr(entry, key) != DatasetSpec.model_fields[key].default:
            raise InputError(f"`{key}` is only for generated data; all rows are used.", key)


def _settled(namesakes: list[Listed]) -> Listed:
    """The one that is meant, among those that a list gives the same name."""
    chosen = min(namesakes, key=lambda each: each.in_suite)
    name = chosen.dataset.name
    for other in (each for each in namesakes if each is not chosen):
        later = max(chosen.index, other.index)
        if not other.in_suite:
            raise InputError(f"'{name}' appears twice; give each its own name.", later)
        if _source(other.dataset) != _source(chosen.dataset):
            raise InputError(
                f"a suite has a dataset called '{name}', and so has another entry, from another "
                "source; give yours another name.",
                later,
            )
        if chosen.in_suite and other.dataset != chosen.dataset:
            raise InputError(
                f"two suites have '{name}', with different keys. To settle them, give '{name}' an "
                "entry of its own.",
                later,
            )
    return chosen


def _source(dataset: DatasetSpec) -> dict[str, str]:
    return {key: repr(getattr(dataset, key)) for key in dataset.sources}
