"""A folder's revisions: finding one by name, and listing them without loading any study."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError, listed
from harness.records import as_record
from harness.study.edits import Edit, edits_between
from harness.study.folder import read_json, read_manifest
from harness.study.manifest import Manifest
from harness.study.revision_log import Entry, kept_folder, timeline

PREVIOUS = "previous"


@dataclass(frozen=True)
class Score:
    dataset: str
    model: str
    metric: str
    mean: float | None  # None if a fold failed, or if the model may have seen the rows
    holdout: float | None
    failed: bool


@dataclass(frozen=True)
class Revision:
    revision: str
    date: str  # when it became the current one: ISO 8601, in UTC
    logged: bool  # if not, `date` is a file's time, and the run was no later than that
    commit: str | None
    current: bool
    kept: bool  # its files can still be read
    scores: list[Score]
    edits: list[Edit]  # since the last kept revision before it
    unloaded: list[str]  # the datasets of its spec that did not load


@dataclass(frozen=True)
class History:
    name: str
    revisions: list[Revision]  # oldest first


@dataclass(frozen=True)
class Located:
    path: Path  # of the revision's files
    guessed: bool = False  # only the times of files say that this is the one meant


def locate(reference: str | os.PathLike[str]) -> Located:
    """From DIR/NAME, DIR/NAME@REVISION or DIR/NAME@previous. A revision may be abbreviated."""
    name, at, wanted = os.fspath(reference).rpartition("@")
    if not at or Path(reference).exists() or os.sep in wanted:
        return Located(Path(reference))
    folder = Path(name)
    current = read_manifest(folder).revision
    entries = timeline(folder, current)
    known = list(dict.fromkeys(entry.revision for entry in reversed(entries)))
    if wanted == PREVIOUS:
        if len(known) < 2:
            raise InputError(f"{folder} has no previous revision: {current} is its first.")
        revision, guessed = known[1], len(known) > 2 and not entries[-1].logged
    else:
        matches = [revision for revision in known if revision.startswith(wanted)]
        if len(matches) != 1 or not wanted:
            problem = "does not name one revision"
            raise InputError(f"'{wanted}' {problem} of {folder}: {listed([PREVIOUS, *known])}.")
        revision, guessed = matches[0], False
    return Located(_files_of(folder, revision, current), guessed)


def read_history(folder: Path) -> History:
    current = read_manifest(folder)
    entries, revisions = timeline(folder, current.revision), []
    before: _Outline | None = None
    for entry in entries:
        outline = _outline(_files_of(folder, entry.revision, current.revision))
        revisions.append(_revision(entry, entry is entries[-1], outline, before))
        before = outline or before
    return History(current.spec["name"], revisions)


@dataclass(frozen=True)
class _Outline:
    manifest: Manifest
    rows: dict[str, int]
    scores: list[Score]


def _files_of(folder: Path, revision: str, current: str) -> Path:
    return folder if revision == current else kept_folder(folder, revision)


def _outline(path: Path) -> _Outline | None:
    try:
        manifest, summary = read_manifest(path), read_json(path / "summary.json")
    except InputError:  # old revisions are large, and people delete them
        return None
    held = {(row["dataset"], row["model"]): row["score"] for row in summary["holdout"]}
    scores = [
        as_record(
            Score,
            row
            | {"holdout": held.get((row["dataset"], row["model"]))}
            | {"failed": row["folds"] < row["of"]},
        )
        for row in summary["leaderboard"]
    ]
    return _Outline(manifest, {each["name"]: each["rows"] for each in summary["datasets"]}, scores)


def _revision(
    entry: Entry, current: bool, own: _Outline | None, before: _Outline | None
) -> Revision:
    edits = []
    if own and before:
        edits = edits_between(before.manifest, own.manifest, (before.rows, own.rows))
    return Revision(
        revision=entry.revision,
        date=entry.date,
        logged=entry.logged,
        commit=own.manifest.commit if own and not entry.logged else entry.commit,
        current=current,
        kept=own is not None,
        scores=own.scores if own else [],
        edits=edits,
        unloaded=own.manifest.unloaded if own else [],
    )
