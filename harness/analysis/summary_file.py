"""A `Summary` to and from summary.json, whose rows are flat so that they load as tables."""

import json
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from harness.analysis.recommendation import choose
from harness.analysis.summary import Averages, Recommendation, Summary
from harness.files import as_csv, as_json, plain
from harness.metrics import METRICS
from harness.records import as_record
from harness.spec.schema import Claim
from harness.study.manifest import Manifest

Json = dict[str, Any]


def summary_files(summary: Summary) -> dict[str, bytes]:
    content = to_json(summary)
    files = {"summary.json": as_json(content)}
    if content["holdout"]:
        holdout = pd.DataFrame(content["holdout"])
        files["holdout.csv"] = as_csv(holdout.assign(params=holdout["params"].map(json.dumps)))
    return files


def to_json(summary: Summary) -> Json:
    content: Json = plain(summary)
    for row in content["leaderboard"]:
        averages, interval = (
            row.pop("averages") or {},
            {end: row.pop(end) for end in ("low", "high")},
        )
        scores = averages.pop("scores", {})
        row |= {"mean": None, "std": None, **interval, **averages, **scores}
    for row, judged in zip(content["claims"], summary.claims, strict=True):
        del row["claim"]
        row |= judged.claim.model_dump(exclude_defaults=True) | {"scope": judged.claim.scope}
    content["comparisons"] += [
        gap | {"p": None, "verdict": None} for gap in content.pop("unjudged")
    ]
    gaps = {
        (gap["dataset"], gap["model"]): gap
        for gap in content["holdout_comparisons"]
        if gap["against"] == summary.baseline
    }
    for row in content["holdout"]:
        gap = gaps.get((row["dataset"], row["model"]), {})
        last = {key: row.pop(key) for key in ("params", "sha256")}
        row |= {key: gap.get(key) for key in ("against", "difference", "p", "verdict")}
        row |= {f"difference_{end}": gap.get(end) for end in ("low", "high")}
        row |= row.pop("scores") | last
    for dataset in content["datasets"]:
        dataset["remark_columns"] = [each["column"] for each in dataset["remarks"]]
    for holder, name in _lists_of_sentences(content):
        holder[f"{name}_kinds"] = [each["kind"] for each in holder[f"{name}s"]]
        holder[f"{name}s"] = [each["text"] for each in holder[f"{name}s"]]
    return content


def from_json(content: Json, manifest: Manifest) -> Summary:
    """For results that have no study."""

    def scores(row: Json) -> Json:
        return {"scores": {name: value for name, value in row.items() if name in METRICS}}

    content = json.loads(json.dumps(content), object_hook=_without_empty_gaps)
    for row in content["leaderboard"]:
        if row["rank"]:
            stored = [part.name for part in fields(Averages) if part.name in row]
            row["averages"] = {name: row[name] for name in stored} | scores(row)
    content["unjudged"] = [row for row in content["comparisons"] if row["verdict"] is None]
    content["comparisons"] = [row for row in content["comparisons"] if row["verdict"]]
    for row in content["claims"]:
        row["claim"] = {key: value for key, value in row.items() if key in Claim.model_fields}
    for row in content["holdout"]:
        row |= scores(row)
    for holder, name in _lists_of_sentences(content):
        texts = holder[f"{name}s"]
        kinds = holder.get(f"{name}_kinds") or [_kind_in_0_2_0(text) for text in texts]
        parts = zip(kinds, texts, holder.get(f"{name}_columns") or [None] * len(texts), strict=True)
        holder[f"{name}s"] = [{"kind": kind, "text": text, "column": c} for kind, text, c in parts]
    for model in (model for each in content["datasets"] for model in each["models"].values()):
        model.setdefault("learns", model["kind"] != "incumbent")
    if "recommendations" in content:
        return as_record(Summary, content)
    for details in filter(None, (dataset["details"] for dataset in content["datasets"])):
        details |= {"sweep_answers": [], "gap": None, "effects": []}
    lacking: Json = {name: [] for name in ("recommendations", "pooled", "gap_sources", "drivers")}
    lacking["intervals"] = "corrected_t"
    summary = as_record(Summary, content | lacking | {"machines": [manifest.hardware]})
    margin = manifest.spec["margin"]
    chosen = [_choice_in_0_2_0(summary, dataset.name, margin) for dataset in summary.datasets]
    return replace(summary, recommendations=chosen)


def _choice_in_0_2_0(summary: Summary, dataset: str, margin: float | None) -> Recommendation:
    """It recommended nothing, but its verdicts imply a choice."""
    board = [row for row in summary.leaderboard if row.dataset == dataset]
    pairs = [pair for pair in summary.comparisons if pair.dataset == dataset]
    beaten = {pair.against for pair in pairs if pair.verdict == "better"}
    beaten |= {pair.model for pair in pairs if pair.verdict == "worse"}
    contenders = [row.model for row in board if row.rank and row.model not in beaten]
    return choose(board, pairs, summary.baseline, margin, contenders, rows=None)


def _lists_of_sentences(content: Json) -> list[tuple[Json, str]]:
    details = [dataset["details"] for dataset in content["datasets"] if dataset["details"]]
    findings = [(model, "finding") for each in details for model in each["models"].values()]
    return [(dataset, "remark") for dataset in content["datasets"]] + findings


def _without_empty_gaps(found: Json) -> Json:
    """0.2.0 wrote a gap that it could not estimate as an empty object."""
    return {
        k: None if k in ("bias_gap", "variance_gap") and v == {} else v for k, v in found.items()
    }


def _kind_in_0_2_0(text: str) -> str:
    """It stored sentences without their kinds."""
    openings = {
        "Set aside": "set_aside",
        "Warning": "warning",
        "stopped at": "rounds_ceiling",
        "overfits": "overfits",
        "chose": "range_edge",
    }
    return next((kind for opening, kind in openings.items() if text.startswith(opening)), "note")
