"""Write a short, commented spec for a user's file."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

from harness.commands.settings import parse_settings, with_advice
from harness.data.folds import make_folds
from harness.data.holdout import is_file
from harness.data.prepare import Prepared, prepare
from harness.data.questions import Answer, OpenQuestions, as_yaml
from harness.engine.feasibility import check_folds
from harness.errors import InputError
from harness.files import write_atomically
from harness.metrics import DEFAULT_METRIC, get_metric
from harness.spec.schema import RESERVED_NAMES, DatasetSpec, Search, Validation

Reasons = dict[tuple[str, str | None], str]  # why a line was written, by key and dropped column

_QUICK = ["scratch_gbm", "hist_gbm", "xgboost", "lightgbm", "linear"]
_SMALL_FOREST = "{name: random_forest, params: {rounds: 100, subsample: 0.2, min_samples_leaf: 5}}"
# Up to this many rows: the models. scikit-learn's exact trees take long to refit on more.
_MODELS = (
    (50_000, ["random_forest", "sklearn_gbm", *_QUICK]),
    (250_000, ["random_forest", *_QUICK]),
    (float("inf"), [_SMALL_FOREST, *_QUICK]),
)
_MOST_ROWS_FOR_ALL_TRIALS, _FEW_TRIALS = 250_000, 8


def init(data: Path, target: str, output: Path | None, settings: list[str]) -> None:
    name = re.sub(r"[^\w-]+", "-", data.name.partition(".")[0]).strip("-")[:80] or "data"
    name += "-data" * (name.casefold() in RESERVED_NAMES)
    output = output or Path(f"{name}.yaml")
    if output.exists():
        raise InputError(f"{output} exists; remove it, or choose another --output.")
    given, document = parse_settings(settings)
    keys = {"name": name, "path": str(data), "target": target} | given
    try:
        prepared, reasons = _settle(document.validate(DatasetSpec, keys), {})
    except InputError as error:
        raise with_advice(error) from None
    for key in ("path", "holdout") if is_file(prepared.spec.holdout) else ("path",):
        keys[key] = Path(
            os.path.relpath(Path(keys[key]).resolve(), output.resolve().parent)
        ).as_posix()
    write_atomically(output, _spec_text(keys, prepared, reasons).encode())
    print(
        *dict.fromkeys(reasons.values()),
        *(remark.text for remark in prepared.remarks),
        f"Wrote {output}. Read it, then: harness run {shlex.quote(str(output))}",
        sep="\n",
    )


def _settle(spec: DatasetSpec, reasons: Reasons) -> tuple[Prepared, Reasons]:
    """Prepare the data, taking the safe answer to each open question, or stopping if it fails."""
    try:
        return prepare(spec, Path()), reasons
    except OpenQuestions as stop:
        questions = stop.questions
    # Forward folds come first: they meet each subject again only as often as it really returns.
    questions = sorted(questions, key=lambda question: question.safe.key == "group")
    drops = [question for question in questions if question.safe.key == "drop"]
    for question in questions:
        answer, choice = question.safe, f"Write {question.other}."
        if len(drops) > 1 and question is drops[-1]:
            continue  # it is asked again, unless its column is then the only one left
        obstacle = _obstacle(_with(spec, answer)) if answer.key in ("group", "time") else None
        if obstacle and not _obstacle(_with(spec, question.other)):
            if answer.key == "time" or not spec.time:
                raise InputError(
                    f"{question.evidence} The safe line is {question.safe}, but it fails: "
                    f"{obstacle} Mend that, or write {question.other}."
                )
            answer, choice = question.other, f"Without `time`, write {answer}."
        spec = _with(spec, answer)
        items = answer.value if answer.key == "drop" and isinstance(answer.value, list) else [None]
        reason = f"{question.evidence} Use {answer}, as here. {choice}"
        for item in items:
            earlier = [reasons[answer.key, item]] if (answer.key, item) in reasons else []
            reasons = reasons | {(answer.key, item): " ".join([*earlier, reason])}
    return _settle(spec, reasons)


def _with(spec: DatasetSpec, answer: Answer) -> DatasetSpec:
    value, given = answer.value, getattr(spec, answer.key)
    if isinstance(value, list | dict):
        value = given + value if isinstance(value, list) else given | value
    return spec.model_copy(update={answer.key: value})


def _obstacle(spec: DatasetSpec) -> str | None:
    """Why the spec's folds cannot be made, if they cannot."""
    cv = Validation()
    try:
        data = prepare(spec, Path(), ask=False).data
        metric = get_metric(spec.metric or DEFAULT_METRIC[data.task], data.task, 0.5)
        check_folds(data, make_folds(data, cv.folds, 0), metric, cv.inner_folds)
    except InputError as error:
        return str(error)
    return None


def _spec_text(keys: dict[str, Any], prepared: Prepared, reasons: Reasons) -> str:
    data, spec = prepared.data, prepared.spec
    models = next(models for most_rows, models in _MODELS if len(data) <= most_rows)
    trials = Search().trials if len(data) <= _MOST_ROWS_FOR_ALL_TRIALS else _FEW_TRIALS
    comments = {key: reason for (key, item), reason in reasons.items() if item is None}
    keys = keys | {key: getattr(spec, key) for key in comments} | {"task": data.task}
    if data.task == "regression" and len(set(data.y[:5000])) <= 10:
        comments["task"] = "it has few distinct values: multiclass would also suit"
    if data.task == "binary":
        keys["positive"] = data.labels[1]
        comments["positive"] = f"{data.y.mean():.1%} of {len(data):,} rows"
    dropped = {name: reasons.get(("drop", name), "as you asked") for name in spec.drop}
    dropped |= {
        r.column: r.text.partition(f"'{r.column}' ")[2]
        for r in prepared.remarks
        if r.column and r.kind == "set_aside"
    }

    lines = [f"name: {as_yaml(keys['name'])}", "datasets:"]
    for key, value in keys.items():
        if key != "drop":
            line = f"  {'-' if key == 'name' else ' '} {key}: {as_yaml(value)}"
            lines.append(f"{line} {_comment(comments[key])}" if key in comments else line)
    if dropped:
        lines.append("    drop:")
        lines += [f"      - {as_yaml(name)} {_comment(why)}" for name, why in dropped.items()]
    lines += [f"    {_comment(r.text)}" for r in prepared.remarks if r.column not in dropped]
    lines += [
        f"metric: {prepared.spec.metric or DEFAULT_METRIC[data.task]}",
        f"search: {{trials: {trials}}} # for each model and fold",
        f"models: [{', '.join(models)}]",
        "# Write what you expect before you run, and the report will judge it:",
        "# claims:",
        "#   - {model: lightgbm, beats: random_forest}",
    ]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    return f"# {' '.join(text.split())}"
