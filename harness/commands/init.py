"""Write a short, commented spec for a user's file."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from harness.commands.settings import parse_settings, with_advice
from harness.data.holdout import is_file
from harness.data.prepare import Prepared, prepare
from harness.errors import InputError
from harness.metrics import DEFAULT_METRIC
from harness.spec.schema import RESERVED_NAMES, DatasetSpec
from harness.store.files import write_atomically

_QUICK = ["scratch_gbm", "hist_gbm", "xgboost", "lightgbm", "linear"]
_SMALL_FOREST = "{name: random_forest, params: {rounds: 100, subsample: 0.2, min_samples_leaf: 5}}"
# Up to this many values (rows x features x trees a round): trials and models.
_BUDGETS = (
    (100_000, 20, ["random_forest", "sklearn_gbm", *_QUICK]),
    (1_000_000, 12, ["random_forest", *_QUICK]),
    (5_000_000, 4, ["random_forest", *_QUICK]),
    (float("inf"), 0, [_SMALL_FOREST, *_QUICK]),
)


def init(data: Path, target: str, output: Path | None, settings: list[str]) -> None:
    name = re.sub(r"[^\w-]+", "-", data.name.partition(".")[0]).strip("-")[:80] or "data"
    name += "-data" * (name.casefold() in RESERVED_NAMES)
    output = output or Path(f"{name}.yaml")
    if output.exists():
        raise InputError(f"{output} exists; remove it, or choose another --output.")
    given, document = parse_settings(settings)
    keys = {"name": name, "path": str(data), "target": target} | given
    try:
        prepared = prepare(document.validate(DatasetSpec, keys), Path())
    except InputError as error:
        raise with_advice(error) from None
    for key in ("path", "holdout") if is_file(prepared.spec.holdout) else ("path",):
        keys[key] = Path(
            os.path.relpath(Path(keys[key]).resolve(), output.resolve().parent)
        ).as_posix()
    write_atomically(output, _spec_text(keys, prepared).encode())
    print(
        *prepared.remarks,
        f"Wrote {output}. Read it, then: harness run {shlex.quote(str(output))}",
        sep="\n",
    )


def _spec_text(keys: dict[str, Any], prepared: Prepared) -> str:
    data = prepared.data
    size = data.features.size * (len(data.labels) if data.task == "multiclass" else 1)
    _, trials, models = next(budget for budget in _BUDGETS if size <= budget[0])
    dropped = dict.fromkeys(prepared.spec.drop, "as you asked")
    # One column that nearly gives the target away is a suspect; several make an easy task.
    leaks = [f for f in prepared.findings if f.kind == "leak" and not f.set_aside]
    suspects = leaks if len(leaks) == 1 and len(prepared.columns) > 1 else []
    dropped |= {f.column: f.text for f in prepared.findings if f.set_aside or f in suspects}
    lines = [f"name: {_yaml(keys['name'])}", "datasets:"]
    for key, value in keys.items():
        if key not in ("task", "positive", "drop"):
            lines.append(f"  {'-' if key == 'name' else ' '} {key}: {_yaml(value)}")
    few = data.task == "regression" and len(set(data.y[:5000])) <= 10
    lines.append(
        f"    task: {data.task}" + " # it has few distinct values: multiclass would also suit" * few
    )
    if data.task == "binary":
        lines.append(
            f"    positive: {_yaml(data.labels[1])} # {data.y.mean():.1%} of {len(data):,} rows"
        )
    if dropped:
        lines += ["    drop:", *(f"      - {_yaml(name)} # {why}" for name, why in dropped.items())]
    remarks = [f.sentence for f in prepared.findings if f.column not in dropped] + prepared.notes
    lines += [f"    # {' '.join(remark.split())}" for remark in remarks]
    lines += [
        f"metric: {prepared.spec.metric or DEFAULT_METRIC[data.task]}",
        f"search: {{trials: {trials}}} # for each model and fold; chosen to suit the data's size",
        f"models: [{', '.join(models)}]",
        "# Write what you expect before you run, and the report will judge it:",
        "# claims:",
        "#   - {model: lightgbm, beats: random_forest}",
    ]
    return "\n".join(lines) + "\n"


def _yaml(value: object) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./-]*", value)
    is_word = str(value).lower() in ("true", "false", "null")
    return str(value) if plain and not is_word else json.dumps(value, ensure_ascii=False)
