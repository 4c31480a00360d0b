"""What a run was made from. The revision is a hash of its spec, data, code and versions."""

from dataclasses import dataclass, field
from typing import Any

from harness.errors import InputError, listed, unknown
from harness.files import as_json
from harness.machine import Machine

RESULTS_FORMAT = 1
TARGET = "(target)"  # its name among the checksums


@dataclass(frozen=True)
class Fingerprints:
    training: str
    holdout: str | None
    context: str


@dataclass(frozen=True)
class Checksums:
    """By column. They show which columns changed, and ignore the order of the rows."""

    training: dict[str, str]
    holdout: dict[str, str]


@dataclass(frozen=True)
class Manifest:
    format: int
    revision: str
    spec: dict[str, Any]  # resolved, as JSON holds it
    data: dict[str, Fingerprints]  # of the datasets that loaded
    code: dict[str, str]  # by kind of model
    versions: dict[str, str]
    spec_file: str  # relative to the results folder
    final_models: dict[str, dict[str, str]]  # their keys in the cache, by dataset and model
    harness: str
    python: str
    commit: str | None
    hardware: Machine
    columns: dict[str, Checksums] = field(default_factory=dict)  # by dataset; 0.2.0 kept none

    @property
    def unloaded(self) -> list[str]:
        return [each["name"] for each in self.spec["datasets"] if each["name"] not in self.data]

    def chosen_dataset(self, name: str | None, option: str) -> str:
        """The dataset that the user means by giving `name`, or none, for `option`."""
        if name is None and len(self.spec["datasets"]) > 1:
            raise InputError(f"name one of the run's datasets with {option}: {listed(self.data)}.")
        if name in self.unloaded:
            raise InputError(f"{name} did not load in this run; mend it, and run the spec again.")
        if name is not None and name not in self.data:
            raise unknown("dataset", name, self.data)
        return name or next(iter(self.data))

    def to_bytes(self) -> bytes:
        return as_json(self)
