"""Finished tasks, a file each, named by key."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

from harness.runner.tasks import Outcome
from harness.store.files import write_atomically

CELL_FORMAT = 1


class CellStore:
    def __init__(self, results: Path) -> None:
        self._folder = results / "cells"

    def put(self, key: str, outcome: Outcome) -> None:
        header = {"format": CELL_FORMAT, "key": key, "values": outcome.values}
        encoded = np.frombuffer(json.dumps(header, default=repr).encode(), np.uint8)
        np.savez(buffer := io.BytesIO(), allow_pickle=False, header=encoded, **outcome.arrays)
        write_atomically(self._folder / f"{key}.npz", buffer.getvalue())

    def get(self, key: str) -> Outcome | None:
        """None unless the file is there and passes its checksums; it is then trained again."""
        try:
            with (self._folder / f"{key}.npz").open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
        except (OSError, ValueError, EOFError, KeyError, NotImplementedError, zipfile.BadZipFile):
            return None
        sound = header["format"] == CELL_FORMAT and header["key"] == key
        return Outcome(header["values"], arrays) if sound else None
