"""What a run was made from. The revision is a hash of its spec, data, code and versions."""

from dataclasses import dataclass, field
from typing import Any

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
    data: dict[str, Fingerprints]
    code: dict[str, str]  # by kind of model
    versions: dict[str, str]
    spec_file: str  # relative to the results folder
    final_models: dict[str, dict[str, str]]  # their keys in the cache, by dataset and model
    harness: str
    python: str
    commit: str | None
    hardware: Machine
    columns: dict[str, Checksums] = field(default_factory=dict)  # by dataset; 0.2.0 kept none

    def to_bytes(self) -> bytes:
        return as_json(self)
