"""Writing files so that they are whole or absent, and safe to open."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

import pandas as pd

from harness.records import as_plain

_SIGNED_NUMBER = r"[-+][\d.,]*(?:\d[eE][-+]?\d+|\d%)?"


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_json(value: Any) -> bytes:
    return json.dumps(plain(value), indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def plain(value: Any) -> Any:
    """Records as nested dictionaries and lists. An undefined number is None."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else plain(as_plain(value))


def as_csv(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """A spreadsheet shows text that starts like a formula as text, behind an apostrophe."""
    frame = frame.set_axis(_inert(frame.columns.to_series()), axis=1)
    for position, (_, column) in enumerate(frame.items()):
        frame.isetitem(position, _inert(column))
    content: str = frame.to_csv(sep=separator, index=False, lineterminator="\n")
    return content.encode()


def looks_like_formula(values: pd.Series) -> pd.Series:
    if values.dtype.kind not in "OU":
        return pd.Series(False, values.index)
    texts = _as_text(values)
    return texts.str.match(r"[-+=@\t\r]") & ~texts.str.fullmatch(_SIGNED_NUMBER)


def _inert(values: pd.Series) -> pd.Series:
    risky = looks_like_formula(values)
    return values.astype(object).mask(risky, "'" + _as_text(values)) if risky.any() else values


def _as_text(values: pd.Series) -> pd.Series:
    """`astype` alone would try to decode bytes."""
    return (values.map(str) if values.dtype == object else values).astype("str")
