"""Score a file with an exported model."""

from pathlib import Path

from harness.commands.settings import parse_settings, with_advice
from harness.data.files import read_file
from harness.errors import InputError
from harness.export.loading import load_model
from harness.files import as_csv, write_atomically
from harness.spec.schema import Reading


def predict(model: Path, data: Path, output: Path, settings: list[str]) -> None:
    if output.resolve() == data.resolve():
        raise InputError("--output would overwrite the data.")
    given, document = parse_settings(settings)
    reading, predictor = document.validate(Reading, given), load_model(model)
    try:
        names = [column.name for column in predictor.interface.columns]
        table = read_file(data, predictor.interface.with_missing(reading), names)
        scores = predictor.score(table, reading)
    except InputError as error:
        raise with_advice(error) from None
    write_atomically(output, as_csv(scores))
    warnings = [f"Warning: {warning}" for warning in table.warnings]
    print(*table.notes, *warnings, f"Wrote {len(scores):,} predictions to {output}.", sep="\n")
