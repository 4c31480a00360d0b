"""List a results folder's revisions."""

from os import PathLike
from pathlib import Path

from harness.commands.forms import show
from harness.report.history import blocks
from harness.study.revisions import History, read_history


def history(folder: str | PathLike[str]) -> History:
    """The revisions of DIR/NAME, oldest first, each with its date, edits and scores."""
    return read_history(Path(folder))


def show_history(folder: Path, form: str) -> None:
    found = history(folder)
    show(found, blocks(found), form)
