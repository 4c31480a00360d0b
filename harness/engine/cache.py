"""Finished tasks in cells/, a file each, named by key."""

import zipfile
from pathlib import Path
from typing import Any

from harness.files import write_atomically
from harness.records import Record, as_record, pack, unpack

CELL_FORMAT = 2
_DAMAGED = (OSError, ValueError, EOFError, KeyError, NotImplementedError, zipfile.BadZipFile)


class Cache:
    def __init__(self, results: Path) -> None:
        self._folder = results / "cells"

    def put(self, key: str, result: Any) -> None:
        content = pack({"format": CELL_FORMAT, "key": key, "result": result})
        write_atomically(self._folder / f"{key}.npz", content)

    def get(self, key: str, kind: type[Record]) -> Record | None:
        """None unless the file is there and passes its checksums; its task then runs again."""
        try:
            header, arrays = unpack(self._folder / f"{key}.npz")
            if header["key"] != key or header["format"] > CELL_FORMAT:
                return None
            if header["format"] == 1:  # values beside named arrays, of which a model's is `model`
                header["result"] = header["values"] | arrays | {"content": arrays.get("model")}
            return as_record(kind, header["result"])
        except _DAMAGED:
            return None
