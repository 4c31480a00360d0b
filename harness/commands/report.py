"""Redraw a report from stored results."""

from pathlib import Path

from harness.report.render import report_files
from harness.store.files import write_atomically
from harness.store.folder import read_json


def redraw(folder: Path) -> Path:
    summary, manifest = (read_json(folder / name) for name in ("summary.json", "manifest.json"))
    for name, content in report_files(summary, manifest).items():
        write_atomically(folder / name, content)
    return folder / "report.html"
