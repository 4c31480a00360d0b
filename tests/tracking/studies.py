"""Log a study as a run would, without its workers or its report."""

import threading
from dataclasses import replace
from functools import cache

from harness.analysis.summarising import summarise
from harness.study.tables import table_files
from harness.tracking.tracker import Tracker
from tests.helpers import loans, trained


@cache
def small():
    return trained(loans(), models=["linear", "constant"], search={"trials": 0})


def revised(study, revision, retrained=True, **spec):
    """A later revision. Its results are the same, but those that were `retrained` have new keys."""
    manifest = replace(study.manifest, revision=revision, spec=study.manifest.spec | spec)
    datasets = [
        replace(each, models={n: replace(m, key=m.key + revision) for n, m in each.models.items()})
        for each in study.datasets
    ]
    return replace(study, manifest=manifest, datasets=datasets if retrained else study.datasets)


summary_of = cache(summarise)


def log(study, out):
    """Returns the tracker and what went wrong."""
    folder = out / study.spec.name
    folder.mkdir(parents=True, exist_ok=True)
    reports = dict.fromkeys(("report.html", "report.md"), study.manifest.revision.encode())
    for name, content in (table_files(study) | reports).items():
        (folder / name).write_bytes(content)
    protocols = [each.protocol for each in study.datasets]
    tracker = Tracker(study.manifest, protocols, folder, threading.Event())
    for each in study.datasets:
        for model in each.models.values():
            tracker.log(each.protocol, model)
    return tracker, tracker.finish(summary_of(study))


def logged(study, out):
    tracker, problem = log(study, out)
    assert problem is None
    return tracker
