"""Typed records on disk: a JSON header and its arrays in one .npz file, with no pickles."""

import dataclasses
import io
import json
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from harness.arrays import Array

Record = TypeVar("Record")
_ARRAY = "__array__"


def pack(header: dict[str, Any]) -> bytes:
    """`header` may hold dataclasses and arrays at any depth."""
    arrays: dict[str, Array] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {_ARRAY: name}
        return as_plain(value)

    encoded = np.frombuffer(json.dumps(header, default=plain).encode(), np.uint8)
    np.savez(buffer := io.BytesIO(), allow_pickle=False, header=encoded, **arrays)
    return buffer.getvalue()


def unpack(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header with its arrays in place, and any other arrays. All of them are read-only."""
    with path.open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
    for array in arrays.values():
        array.flags.writeable = False
    header = json.loads(
        arrays.pop("header").tobytes(),
        object_hook=lambda found: arrays.pop(found[_ARRAY]) if _ARRAY in found else found,
    )
    return header, arrays


def as_plain(value: Any) -> Any:
    """One step towards what JSON can hold. A team's own objects are known by their `repr`."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, BaseModel):
        return value.model_dump()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def as_record(kind: type[Record], content: Any) -> Record:
    """Check plain values against a record's type, and build it."""
    record: Record = _adapter(kind).validate_python([content])[0]  # type: ignore[arg-type]
    return record


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # pydantic takes a configuration for a list of dataclasses, but not for a bare one.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))
