"""Writing files so that they are whole or absent, and safe to open."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from harness.records import as_plain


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


def as_csv(frame: pd.DataFrame) -> bytes:
    """A spreadsheet shows text that starts like a formula as text, behind an apostrophe."""
    texts = frame.select_dtypes(["str", "object"])
    safe = {
        name: c.replace({v: _inert(v) for v in c.dropna().unique()}) for name, c in texts.items()
    }
    content: str = (
        frame.assign(**safe).rename(columns=_inert).to_csv(index=False, lineterminator="\n")
    )
    return content.encode()


def _inert(value: object) -> object:
    risky = isinstance(value, str) and re.match(r"(?![-+]\d*\.?\d*$)[-+=@\t\r]", value)
    return f"'{value}" if risky else value
