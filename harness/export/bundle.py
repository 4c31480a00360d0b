"""Write a final model in each format, and read each back before calling it done."""

import hashlib
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from harness.engine.environment import distribution, version
from harness.engine.final import changed_modules
from harness.errors import listed
from harness.export.estimator import ExportedModel
from harness.export.loading import OtherCodeError
from harness.export.ownership import check_output, file_hashes
from harness.export.portable import describe_preprocessing, save_native, save_onnx
from harness.export.scoring import SCORING_FILE, Scoring, joined, parted
from harness.files import as_json
from harness.models.model_file import from_bytes
from harness.models.predictor import Predictor
from harness.tracking.settings import import_mlflow

_TO_LOAD = ("joblib", "pyarrow", "pydantic", "platformdirs", "psutil", "scikit-learn", "mlflow")
_MLFLOW_TYPES = {"text": "string", "integer": "long", "float": "double", "boolean": "boolean"}


def checked_model(content: bytes) -> Predictor:
    predictor = from_bytes(content)
    if changed := changed_modules(predictor):
        raise OtherCodeError(listed(changed))
    return predictor


def export_model(
    content: bytes,
    scoring: Scoring,
    sample: pd.DataFrame,
    card: dict[str, Any],
    output: Path,
    onnx: bool,
) -> list[str]:
    """`sample` holds rows as a user has them. Returns the names of what was written.

    A team's model is exported inside the `TeamModules` of its spec.
    """
    predictor = checked_model(content)
    check_output(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".export") as scratch:
        model_file, bundle = Path(scratch, "model.joblib"), Path(scratch, "bundle")
        expected = ExportedModel.of(predictor, scoring).predict_frame(sample)
        if output.suffix == ".joblib" and not onnx:
            model_file.write_bytes(joined(content, scoring))
            saved, its_scoring = parted(model_file.read_bytes())
            reread = ExportedModel.of(from_bytes(saved), Scoring.from_bytes(its_scoring))
            _require_same(reread.predict_frame(sample), expected, "joblib")
            return [model_file.replace(output).name]
        if output.suffix == ".onnx":
            return [save_onnx(predictor, sample, Path(scratch, "model.onnx")).replace(output).name]

        libraries = card["versions"] | {name: version(name) for name in _TO_LOAD}
        libraries.pop("optuna")
        libraries = {distribution(name): number for name, number in libraries.items()}
        model_file.write_bytes(content)
        _save_mlflow(predictor, scoring, model_file, libraries, bundle)
        loaded = import_mlflow().pyfunc.load_model(str(bundle))  # reads its copy of model.joblib
        _require_same(loaded.predict(sample), expected, "MLflow")
        written = [model_file.rename(bundle / "model.joblib").name, "MLmodel", "model.json"]
        if native_file := predictor.pipeline.model.native_file:
            written.append(save_native(predictor, sample, bundle / native_file).name)
        if onnx:
            written.append(save_onnx(predictor, sample, bundle / "model.onnx").name)
        sha256 = hashlib.sha256(content).hexdigest()
        card = {"format": predictor.format, **card, "sha256": sha256, "versions": libraries}
        card |= describe_preprocessing(predictor)
        for cache in list(bundle.rglob("__pycache__")):
            shutil.rmtree(cache)
        (bundle / "model.json").write_bytes(as_json(card | {"files": file_hashes(bundle)}))
        check_output(output)  # a file may have arrived meanwhile
        if output.exists():
            output.rename(Path(scratch, "replaced"))
        bundle.rename(output)
    return written


def _require_same(found: pd.DataFrame, expected: pd.DataFrame, what: str) -> None:
    if not found.equals(expected):
        raise RuntimeError(f"the {what} model does not reproduce the predictions")


def _save_mlflow(
    predictor: Predictor,
    scoring: Scoring,
    model_file: Path,
    libraries: dict[str, str],
    path: Path,
) -> None:
    mlflow = import_mlflow()
    from mlflow.types import ColSpec, Schema
    from mlflow.types.schema import AnyType

    # Typed inputs would refuse 3 for 3.0, a gap among integers, or `65%`; the model reads them all.
    labels = predictor.interface.labels
    inputs: list[Any] = [ColSpec(AnyType(), column.name) for column in predictor.interface.columns]
    predicted = _MLFLOW_TYPES[predictor.interface.label_type if labels else "float"]
    outputs: list[Any] = [ColSpec(predicted, "prediction")]
    outputs += [ColSpec("double", f"probability_{label}") for label in labels]
    outputs += [ColSpec("string", "decision")] if scoring.cut_off else []
    with warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            str(path),
            loader_module="harness.export.pyfunc",
            data_path=str(model_file),
            code_paths=[str(Path(__file__).parents[1])],
            signature=mlflow.models.ModelSignature(Schema(inputs), Schema(outputs)),
            pip_requirements=[f"{name}=={number}" for name, number in libraries.items()],
        )
    (path / SCORING_FILE).write_bytes(scoring.to_bytes())
    _copy_team_code(predictor, path / "code")


def _copy_team_code(predictor: Predictor, folder: Path) -> None:
    model = predictor.pipeline.model
    for place, file in model.bundled_files(model.setup.kind).items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / place)
