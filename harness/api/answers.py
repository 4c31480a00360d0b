"""What `harness history` and `harness compare` say, for a notebook or a script."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Generic

import pandas as pd

from harness.analysis.changes import Changes
from harness.commands.compare import compare
from harness.commands.history import history
from harness.errors import InputError
from harness.records import Record
from harness.report import changes as changes_report
from harness.report import history as history_report
from harness.report.render import as_markdown
from harness.study.revision_log import timeline
from harness.study.revisions import PREVIOUS, History
from harness.study.snapshot import Snapshot


@dataclass(frozen=True, eq=False, repr=False)
class CommandAnswer(Generic[Record]):
    """A notebook shows its `markdown`."""

    table: pd.DataFrame
    details: Record  # what the command prints as JSON
    markdown: str

    def _repr_markdown_(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return self.markdown


def history_of(snapshot: Snapshot) -> CommandAnswer[History]:
    """Its table has a row for each revision, dataset and model."""
    found = history(snapshot.folder)
    *earlier, last = found.revisions[: len(snapshot.revisions)]
    if [each.revision for each in (*earlier, last)] != snapshot.revisions:
        raise InputError(f"{snapshot.path} no longer has the history of these results.")
    found = replace(found, revisions=[*earlier, replace(last, current=True)])
    rows = [
        {"revision": each.revision, "date": pd.Timestamp(each.date), "commit": each.commit}
        | asdict(score)
        | {"changed": "; ".join(history_report.edit_lines(each.edits))}
        for each in found.revisions
        for score in each.scores
    ]
    return CommandAnswer(pd.DataFrame(rows), found, as_markdown(history_report.blocks(found)))


def changes_to(
    new: Snapshot, old: Snapshot | str | PathLike[str], fail_if_worse: float | None
) -> CommandAnswer[Changes]:
    """Its table has a row for each dataset, scope and model."""
    with _reference(old, new) as before, new.on_disk() as after:
        found = compare(before, after, fail_if_worse)
    return CommandAnswer(
        pd.DataFrame(found.changes), found, as_markdown(changes_report.blocks(found))
    )


@contextmanager
def _reference(old: Snapshot | str | PathLike[str], new: Snapshot) -> Iterator[str | PathLike[str]]:
    """The old side as `compare` takes it. `previous` is the one before `new`, not the latest."""
    if isinstance(old, Snapshot):
        with old.on_disk() as folder:
            yield folder
    elif old == PREVIOUS:
        earlier = [each for each in new.revisions if each != new.manifest.revision]
        if not earlier:
            raise InputError(f"{new.path} had no revision before {new.manifest.revision}.")
        unchanged = timeline(new.folder, new.manifest.revision) == new.timeline
        yield f"{new.folder}@{PREVIOUS if unchanged else earlier[-1]}"  # it notes a guessed order
    else:
        is_revision = isinstance(old, str) and any(each.startswith(old) for each in new.revisions)
        yield f"{new.folder}@{old}" if is_revision and not Path(old).exists() else old
