"""What a run was made from, and how to get back to it."""

import os
import platform
import subprocess
from pathlib import Path
from typing import Any

import psutil

from harness.data.dataset import hash_frame
from harness.data.holdout import is_file
from harness.errors import InputError
from harness.runner.keys import version
from harness.runner.plan import Plan
from harness.seeds import digest
from harness.spec.document import Document
from harness.spec.loading import load_spec
from harness.spec.schema import Spec
from harness.store.files import write_atomically
from harness.store.folder import RESULTS_FORMAT, read_json

_ORIGIN = ".origin"  # the spec's absolute path, kept apart so that the manifest can be shared


def fingerprints(plan: Plan) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "training": comparison.prepared.data.fingerprint,
            "holdout": comparison.prepared.holdout and comparison.prepared.holdout.fingerprint,
            "context": hash_frame(comparison.prepared.context),
        }
        for name, comparison in plan.comparisons.items()
    }


def make_manifest(plan: Plan, folder: Path) -> dict[str, Any]:
    environments = sorted(plan.environments.items())
    made_from = {
        "spec": plan.spec.model_dump(mode="json", fallback=repr),
        "data": fingerprints(plan),
        "code": {kind: environment.code for kind, environment in environments},
        "versions": {
            k: v for _, environment in environments for k, v in environment.versions.items()
        },
    }
    finals: dict[str, dict[str, str]] = {name: {} for name in plan.comparisons}
    for comparison, entry in plan.entries():
        finals[comparison.name][entry.name] = entry.final.key
    return {
        "format": RESULTS_FORMAT,
        "revision": digest(made_from)[:8],
        **made_from,
        "spec_file": Path(os.path.relpath(_spec_file(plan.document), folder.resolve())).as_posix(),
        "final_models": finals,
        "harness": version("gbm-harness"),
        "python": platform.python_version(),
        "commit": _commit(plan.document.folder),
        "hardware": {
            "system": platform.system(),
            "architecture": platform.machine(),
            "cores": os.cpu_count(),
            "memory_gib": round(psutil.virtual_memory().total / 2**30),
        },
    }


def remember_origin(plan: Plan, folder: Path) -> None:
    """Keep what `verify` and `export` need and the manifest cannot hold."""
    write_atomically(folder / _ORIGIN, os.fsencode(_spec_file(plan.document)))
    for dataset in plan.spec.datasets:
        if dataset.frame is not None:
            mixed = dict.fromkeys(dataset.frame.select_dtypes("object", exclude="str"), "str")
            frame = dataset.frame.astype(mixed).rename(columns=str)
            write_atomically(_frame_file(folder, dataset.name), frame.to_parquet(index=False))


def recorded_spec(folder: Path) -> tuple[Spec, Document]:
    """The spec as it was run, with its paths resolved as they were."""
    manifest = read_json(folder / "manifest.json")
    content = manifest["spec"]
    for dataset in content["datasets"]:
        if (frame := _frame_file(folder, dataset["name"])).exists() and not dataset["path"]:
            dataset["path"] = str(frame.resolve())
    home = original_spec_file(folder).parent
    document = Document(str(folder / "manifest.json"), home, content)
    spec = document.validate(Spec, content)
    files = [d.path for d in spec.datasets] + [
        d.holdout for d in spec.datasets if is_file(d.holdout)
    ]
    for name in filter(None, files):
        if not (home / Path(name).expanduser()).exists():
            raise InputError(f"the run's data is no longer at {home / name}; run its spec again.")
    return spec, document


def current_spec(folder: Path) -> tuple[Spec, Document]:
    """The spec's file as it is now, or else the spec as it was run."""
    path = original_spec_file(folder)
    return load_spec(path) if path.is_file() else recorded_spec(folder)


def original_spec_file(folder: Path) -> Path:
    """The spec may have moved with the results, or the results may have moved alone."""
    places: list[Path] = [
        (folder.resolve() / read_json(folder / "manifest.json")["spec_file"]).resolve()
    ]
    if (folder / _ORIGIN).exists():
        places.append(Path(os.fsdecode((folder / _ORIGIN).read_bytes())))
    return next((path for path in places if path.exists()), places[-1])


def _spec_file(document: Document) -> Path:
    return document.folder / Path(document.name).name


def _frame_file(folder: Path, dataset: str) -> Path:
    return folder / "frames" / f"{digest(dataset)}.parquet"


def _commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return (
            subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.strip()
            or None
        )
    except OSError:
        return None
