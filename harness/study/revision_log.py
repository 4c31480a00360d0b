"""When each revision became a folder's current one. It is kept apart from the revision's own
files, which do not depend on the time."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from harness.files import as_json

LOG_FILE = "history.json"


@dataclass(frozen=True)
class Entry:
    revision: str
    date: str  # ISO 8601, in UTC
    commit: str | None = None
    logged: bool = True  # if not, `date` is a file's time, and the run was no later than that


def kept_folder(folder: Path, revision: str) -> Path:
    return folder / "history" / revision


def read_log(folder: Path) -> list[Entry]:
    try:
        return TypeAdapter(list[Entry]).validate_json((folder / LOG_FILE).read_bytes())
    except (OSError, ValueError):  # 0.2.0 kept no log
        return []


def timeline(folder: Path, current: str | None) -> list[Entry]:
    """Oldest first, and ending with `current`. A revision that came back appears again."""
    entries = read_log(folder)
    last = entries[-1].revision if entries else current
    if last and last != current and not kept_folder(folder, last).exists():
        entries.pop()  # its run was killed before it wrote its manifest
    known = {current, *(entry.revision for entry in entries)}
    kept = [path for path in folder.glob("history/*/manifest.json") if not path.parent.suffix]
    kept.sort(key=lambda path: (path.stat().st_mtime_ns, path))
    entries[:0] = [_unlogged(p.parent.name, p) for p in kept if p.parent.name not in known]
    if current and (not entries or entries[-1].revision != current):
        entries.append(_unlogged(current, folder / "manifest.json"))
    return entries


def extended_log(folder: Path, current: str | None, revision: str, commit: str | None) -> bytes:
    """The log once `revision` has replaced `current`. Running a revision again adds nothing."""
    entries = timeline(folder, current)
    if revision != current:
        entries.append(Entry(revision, _as_text(datetime.now(UTC)), commit))
    return as_json(entries)


def _unlogged(revision: str, manifest: Path) -> Entry:
    written = datetime.fromtimestamp(manifest.stat().st_mtime, UTC)
    return Entry(revision, _as_text(written), logged=False)


def _as_text(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
