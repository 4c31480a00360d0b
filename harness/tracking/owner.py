"""Which of an experiment's runs are one results folder's, where many folders share a server."""

import json
import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from harness.files import write_atomically
from harness.seeds import digest

FOLDER = "folder"  # the tag
_LAST_PLACE = ".mlflow"  # the machine and the path that the folder last logged to a server from


class Owner:
    """A folder is known by its machine and path, so it is the same after it is emptied.

    If it was moved, it takes its runs along. A copy leaves them to the original.
    """

    def __init__(self, folder: Path, spec_name: str, on_server: bool) -> None:
        self._folder, self._spec_name, self._on_server = folder, spec_name, on_server
        self._place = [socket.gethostname(), os.fspath(folder.resolve())]
        self.tags = {"spec": spec_name, FOLDER: _identity(self._place)}
        self._identities = {self.tags[FOLDER]}
        with suppress(OSError, ValueError, TypeError):
            _, path = place = json.loads((folder / _LAST_PLACE).read_bytes())
            # The same path under another host name is a new container, with the same volume.
            if path == self._place[1] or not Path(path, _LAST_PLACE).exists():
                self._identities.add(_identity(place))

    def owns(self, tags: Mapping[str, str], experiment_name: str) -> bool:
        """Earlier versions tagged no folder or spec, and named each experiment after its spec."""
        if not self._on_server:
            return tags.get("spec", experiment_name) == self._spec_name
        if FOLDER in tags:
            return tags[FOLDER] in self._identities
        revision = tags.get("revision", "")
        return revision.isalnum() and (self._folder / "history" / revision).is_dir()

    def remember_place(self) -> None:
        """Once every run has this folder's tag."""
        if self._on_server:
            write_atomically(self._folder / _LAST_PLACE, json.dumps(self._place).encode())


def _identity(place: list[str]) -> str:
    return digest(place)[:8]
