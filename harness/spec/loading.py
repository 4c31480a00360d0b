"""From a path, a dictionary or an object to a validated spec whose datasets all have a source."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.spec.document import Document
from harness.spec.schema import DatasetSpec, Spec

SpecLike = str | PathLike[str] | Mapping[str, Any] | Spec

SHARED_CATALOGUE = Path(__file__).with_name("catalogue.yaml")
TEAM_CATALOGUE = "datasets.yaml"  # beside the spec; its entries win


def load_spec(given: SpecLike) -> tuple[Spec, Document]:
    if isinstance(given, str | PathLike):
        document = Document.read(Path(given))
    else:
        document = Document(content=given if isinstance(given, Spec) else dict(given))
    spec = document.validate(Spec, document.content)
    if all(dataset.sources for dataset in spec.datasets):
        return spec, document
    catalogue = read_catalogue(document.folder)
    datasets = []
    for index, dataset in enumerate(spec.datasets):
        with document.blame("datasets", index):
            datasets.append(dataset if dataset.sources else _from_catalogue(dataset, catalogue))
    return spec.model_copy(update={"datasets": datasets}), document


def read_catalogue(folder: Path) -> dict[str, DatasetSpec]:
    entries = {}
    for path in filter(Path.exists, [SHARED_CATALOGUE, folder / TEAM_CATALOGUE]):
        document = Document.read(path)
        if not isinstance(document.content, dict):
            raise InputError(f"{path}: a catalogue maps each name to a dataset's keys.")
        for name, entry in document.content.items():
            named = {"name": name, **entry} if isinstance(entry, dict) else entry
            entries[name] = document.validate(DatasetSpec, named, name)
    return entries


def _from_catalogue(dataset: DatasetSpec, catalogue: dict[str, DatasetSpec]) -> DatasetSpec:
    """The spec's own keys win, except that columns to drop add up: the entry's may be leaks."""
    entry = catalogue.get(dataset.name)
    if entry is None:
        raise unknown("dataset (one of your own needs a `path`)", dataset.name, catalogue)
    changes = {key: getattr(dataset, key) for key in dataset.model_fields_set}
    return entry.model_copy(update=changes | {"drop": entry.drop + dataset.drop})
