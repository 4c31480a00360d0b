"""Judge a stored study again, and rewrite its summary, its reports and its files for a paper."""

from collections.abc import Callable
from pathlib import Path

from harness.analysis.summarising import summarise
from harness.analysis.summary import Summary
from harness.analysis.summary_file import from_json, summary_files
from harness.study.folder import (
    PAPER_FILES,
    STUDY_FILE,
    exclusive,
    keep_in_history,
    own_files,
    read_json,
    read_manifest,
    rewrite,
)
from harness.study.manifest import Manifest
from harness.study.study import Study


def rebuild(folder: Path) -> Path:
    manifest = read_manifest(folder)
    with exclusive(folder, print):
        if (folder / STUDY_FILE).exists():
            study = Study.read(folder / STUDY_FILE)
            files = judged_files(summarise(study), study.manifest)
        else:
            print(f"{folder} has no {STUDY_FILE}, so its summary is redrawn and not judged again.")
            summary = from_json(read_json(folder / "summary.json"), manifest)
            if summary.intervals == "corrected_t":  # 0.2.0 drew sections that are drawn no more
                keep_in_history(folder, manifest.revision)
            files = renderer()(summary, manifest)
        stale = (own_files(folder).keys() & PAPER_FILES) - files.keys()
        rewrite(folder, files, print, remove=stale)
    return folder / "report.html"


def judged_files(summary: Summary, manifest: Manifest) -> dict[str, bytes]:
    return summary_files(summary) | renderer()(summary, manifest)


def renderer() -> Callable[[Summary, Manifest], dict[str, bytes]]:
    from harness.report.render import report_files  # Matplotlib can wait until a core is spare

    return report_files
