"""Score a file with an exported model."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from harness.commands.settings import parse_settings, with_advice
from harness.data.columns import ColumnReader
from harness.data.files import is_parquet, read_file
from harness.data.grid import RawTable
from harness.errors import InputError, listed
from harness.export.batch import ScoredBatch
from harness.export.estimator import ExportedModel
from harness.export.loading import load_model
from harness.export.shift import CHANCE, SMALL
from harness.export.tables import format_of
from harness.files import looks_like_formula, write_atomically
from harness.spec.schema import Reading
from harness.text import label_key

_SHOWN_FEATURES = 10
# Numbers that are written back exactly as they were, which 007, 1.50 and 17 digits are not.
_PLAIN_INTEGER = r"0|-?[1-9]\d{0,14}"
_PLAIN_DECIMAL = r"-?(?:0|[1-9]\d*)(?:\.0|\.\d*[1-9])?"


def predict(
    path: Path, data: Path, output: Path, keep: list[str], reasons: int, settings: list[str]
) -> None:
    form = format_of(output)
    _check_output(output, data)
    given, document = parse_settings(settings)
    reading, model = document.validate(Reading, given), load_model(path)
    explainer = model.explainer if reasons else None  # may refuse, so before any work
    try:
        names = model.feature_names_in_.tolist()
        table = read_file(data, model.interface.with_missing(reading), names)
        carried = _carried(table, model.scoring.id, keep)
        batch = ScoredBatch(
            model.predictor, model.scoring, model.interface.features_of(table, reading)
        )
    except InputError as error:
        raise with_advice(error) from None
    if len(carried) > form.most_rows:
        raise InputError(f"{output.name} cannot hold {len(carried):,} rows; write Parquet or CSV.")

    scores = batch.scores
    if explainer:
        scores = scores.join(explainer.reasons(batch.features, batch.classes_to_explain(), reasons))
    carried = _apart_from(scores.columns, carried, table.notes)
    if table.typed:
        carried = _with_whole_numbers(carried, data)
    elif form.typed:
        carried = carried.apply(_as_numbers)
    if not form.typed and (
        guarded := [n for n, c in carried.items() if looks_like_formula(c).any()]
    ):
        table.notes.append(
            f"In {listed(guarded)}, text that a spreadsheet would run as a formula is written "
            "behind an apostrophe. Parquet and .xlsx keep it as it is."
        )
    write_atomically(output, form.encode(carried.join(scores)))

    warnings = [f"Warning: {warning}" for warning in table.warnings]
    print(*table.notes, *warnings, f"Wrote {len(scores):,} predictions to {output}.", sep="\n")
    for line in (*_on_decisions(batch), *_on_reasons(model, reasons), *_on_shift(batch)):
        print(line)


def _check_output(output: Path, data: Path) -> None:
    if output.resolve() == data.resolve():
        raise InputError("--output would overwrite the data.")
    folder = output.resolve().parent
    if output.suffix == ".json" and output.exists() and (folder / "MLmodel").exists():
        raise InputError(f"--output would overwrite a file of the model in {folder}.")


def _carried(table: RawTable, id_column: str | None, keep: list[str]) -> pd.DataFrame:
    """The id and the kept columns, as the file has them."""
    if id_column and label_key(id_column) not in map(label_key, table.frame):
        table.warnings.append(f"the id column '{id_column}' is not there, so it is not carried.")
        id_column = None
    find = ColumnReader(table, Reading()).find
    return table.frame[list(dict.fromkeys(map(find, [id_column, *keep] if id_column else keep)))]


def _apart_from(taken: Collection[str], carried: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    for name in [name for name in carried if name in taken]:
        free = f"input_{name}"
        while free in carried:
            free = f"input_{free}"
        carried = carried.rename(columns={name: free})
        notes.append(
            f"The scores have a column '{name}', so the file's own is written as '{free}'."
        )
    return carried


def _as_numbers(texts: pd.Series) -> pd.Series:
    """A text file has no types. Its column becomes numbers only if that changes none of them."""
    texts = texts.mask(texts == "")
    filled = texts.dropna()
    if len(filled) and filled.str.fullmatch(_PLAIN_INTEGER).all():
        return texts.astype("Int64" if texts.hasnans else "int64")
    if len(filled) and filled.str.len().max() <= 15 and filled.str.fullmatch(_PLAIN_DECIMAL).all():
        return texts.astype(float)
    return texts


def _with_whole_numbers(carried: pd.DataFrame, data: Path) -> pd.DataFrame:
    """pandas reads Parquet's integers as floats if they have a gap, which spoils a long id."""
    gappy = [name for name, values in carried.items() if values.dtype == float and values.hasnans]
    if not gappy or not is_parquet(data):
        return carried
    from pyarrow import dataset, types

    source = dataset.dataset(data)
    whole = [f.name for f in source.schema if f.name in gappy and types.is_integer(f.type)]
    return carried.assign(**source.to_table(whole).to_pandas(types_mapper=pd.ArrowDtype))


def _on_decisions(batch: ScoredBatch) -> Iterator[str]:
    if cut_off := batch.scoring.cut_off:
        accepted = batch.scores["decision"] == "accept"
        yield (
            f"{cut_off.in_words(batch.predictor.interface.labels[1])} It accepts "
            f"{accepted.sum():,} of this batch ({accepted.mean():.1%})."
        )


def _on_reasons(model: ExportedModel, count: int) -> Iterator[str]:
    if count:
        labels, explainer = model.interface.labels, model.explainer
        whose = (
            f" of '{labels[1]}'" if len(labels) == 2 else " of the predicted class" * bool(labels)
        )
        method = "Shapley values" if explainer.affords_shapley else "along each row's paths"
        yield f"Reasons are contributions to {explainer.scale}{whose} ({method})."


def _on_shift(batch: ScoredBatch) -> Iterator[str]:
    yield from batch.scoring.lacks
    shift = batch.shift()
    if shift.empty:
        return
    features = shift[shift["kind"] == "feature"]
    moved = features[~features["shift"].isin([SMALL, CHANCE])]
    shown = pd.concat([shift[shift["kind"] == "score"], features.head(3), moved[:_SHOWN_FEATURES]])
    width = shown["name"].str.len().max()
    yield "Shift from the training data (PSI; above 0.1 is moderate, and above 0.25 large):"
    for kind, name, psi, size in shown.drop_duplicates().itertuples(index=False):
        yield f"  {kind:<7}  {name:<{width}}  {psi:6.3f}  {size}"
    if len(moved):
        yield f"{len(moved)} of {len(features)} features moved: {listed(moved['name'], 50)}."
    elif len(features):
        yield f"None of the {len(features)} features is shown to have moved by more than 0.1."
