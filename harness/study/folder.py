"""A results folder: reading it, and publishing to it without losing anything that was there."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.files import as_json, file_sha256, write_atomically
from harness.records import as_record
from harness.spec.schema import Spec
from harness.study.manifest import RESULTS_FORMAT, Manifest
from harness.study.revision_log import LOG_FILE, extended_log, kept_folder, read_log

STUDY_FILE = "study.npz"
_ALWAYS = (
    *("folds.csv", "timings.csv", "trials.parquet", "predictions.parquet", STUDY_FILE),
    *("summary.json", "report.html", "report.md", "manifest.json"),
)
_WITH_HOLDOUT, _WITH_SWEEP = ("holdout.csv", "holdout_predictions.parquet"), ("sweep.csv",)
_RESULT_FILES = (*_ALWAYS, *_WITH_HOLDOUT, *_WITH_SWEEP)
_FOR_ONE_DATASET = ("score_table.csv", "score_table.tex", "figures/leads.svg")
_FIGURES = (
    *("leads", "critical_difference", "relative_error", "pareto", "tuning"),
    *("lead_by_rows", "lead_by_noise", "lead_by_categories"),
)
# A report writes those of these that it has. Earlier revisions keep none: they can be redrawn.
PAPER_FILES = {*_FOR_ONE_DATASET, *(f"figures/{n}.{k}" for n in _FIGURES for k in ("svg", "pdf"))}
_RECEIPTS = ".written"  # for each file that harness wrote here, the hashes that it may have

Say = Callable[[str], None]


@contextmanager
def exclusive(folder: Path, say: Say) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Another run is using {folder}; waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        later = content["format"] > RESULTS_FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path.parent} holds no finished run: cannot read {path.name}.") from None
    if later:
        raise InputError(f"{path} was written by a later version of harness; upgrade to read it.")
    return content


def read_manifest(folder: Path) -> Manifest:
    try:
        return as_record(Manifest, read_json(folder / "manifest.json"))
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{folder} holds no finished run: manifest.json is not ours.") from None


def result_files(spec: Spec) -> list[str]:
    """The names that a run of this spec may write."""
    held = any(dataset.holdout for dataset in spec.datasets)
    optional = [*(_WITH_HOLDOUT if held else ()), *(_WITH_SWEEP if spec.sweep else ())]
    for_papers = sorted(PAPER_FILES) if len(spec.datasets) > 1 else _FOR_ONE_DATASET
    return [*_ALWAYS, LOG_FILE, *optional, *for_papers]


def own_files(folder: Path) -> dict[str, list[str]]:
    """The files that harness wrote here, each with the hashes that it may have."""
    if (folder / _RECEIPTS).exists():
        receipts: dict[str, list[str]] = json.loads((folder / _RECEIPTS).read_bytes())
        return receipts
    try:  # 0.2.0 kept no receipts, and copies of results lack them
        names = result_files(Spec.model_validate(read_manifest(folder).spec))
    except ValueError:
        return {}
    names = [name for name in names if name not in PAPER_FILES]  # earlier versions wrote none
    if not read_log(folder):  # a file of that name is then someone else's
        names.remove(LOG_FILE)
    return {name: [file_sha256(folder / name)] for name in names if (folder / name).is_file()}


def check_free(folder: Path, names: Iterable[str], inputs: Collection[Path] = ()) -> None:
    """Refuse to write over, or to clear away, a file that is someone else's or is being read."""
    own, inputs = own_files(folder), {path.resolve() for path in inputs}
    for name in [*names, *own]:
        path = folder / name
        if path.parent.is_file():  # where a folder is needed
            path, name = path.parent, ""
        if path.resolve() in inputs or (path.exists() and name not in own):
            whose = "the spec reads it" if path.resolve() in inputs else "harness did not write it"
            raise InputError(
                f"the results would replace {path}, but {whose}. Move it, or choose another "
                "--out or `name`."
            )


def publish(folder: Path, files: dict[str, bytes], revision: str, say: Say) -> None:
    """Replace the earlier run's files. Those of another revision go to history/ first."""
    try:
        earlier = read_manifest(folder).revision
    except InputError:
        earlier = None
    commit = json.loads(files["manifest.json"])["commit"]
    files = files | {LOG_FILE: extended_log(folder, earlier, revision, commit)}
    if earlier and earlier != revision:
        keep_in_history(folder, earlier)
    rewrite(folder, files, say, remove=own_files(folder).keys() - files.keys())
    _retire_if_outdated(kept_folder(folder, revision), files)


def _retire_if_outdated(kept: Path, files: dict[str, bytes]) -> None:
    """A revision that comes back can end otherwise, as when a fit no longer runs out of time."""

    def as_kept(name: str) -> bytes | None:
        return (kept / name).read_bytes() if (kept / name).exists() else None

    scores = ("folds.csv", "holdout_predictions.parquet")
    if kept.exists() and any(as_kept(name) != files.get(name) for name in scores):
        (replaced := kept.with_name("replaced")).mkdir(exist_ok=True)
        kept.rename(replaced / f"{kept.name}-{time.time_ns()}")


def keep_in_history(folder: Path, revision: str) -> None:
    """Copy the result files as they are now, unless that revision is kept already."""
    own, kept = own_files(folder), kept_folder(folder, revision)
    if kept.exists():
        return
    partial = kept.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    for name in _RESULT_FILES:
        if name in own and (folder / name).exists():
            shutil.copyfile(folder / name, partial / name)
    partial.rename(kept)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def rewrite(folder: Path, files: dict[str, bytes], say: Say, remove: Collection[str] = ()) -> None:
    """Receipts go first and the manifest last, so that a kill leaves no file unaccounted for."""
    # A copy of a folder may lack the receipts, but to write the same bytes again loses nothing.
    changed = [
        name for name in PAPER_FILES & files.keys() if not _holds(folder / name, files[name])
    ]
    check_free(folder, [name for name in files if name in (*_RESULT_FILES, LOG_FILE, *changed)])
    own = own_files(folder)
    for name in own.keys() & {*files, *remove}:
        path = folder / name
        if path.is_file() and (found := file_sha256(path)) not in own[name]:
            write_atomically(
                kept := folder / "history/edited" / found[:8] / name, path.read_bytes()
            )
            say(f"{path} was changed after harness wrote it; that version is now {kept}.")
    new = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
    either = {name: own.get(name, []) + new.get(name, []) for name in own | new}
    write_atomically(folder / _RECEIPTS, as_json(either))
    for name in remove:
        (folder / name).unlink(missing_ok=True)
    for name in sorted(files, key=lambda name: name == "manifest.json"):
        write_atomically(folder / name, files[name])
    left = {name: hashes for name, hashes in (own | new).items() if name not in remove}
    write_atomically(folder / _RECEIPTS, as_json(left))
