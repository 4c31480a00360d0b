"""Write a final model in each format, and read each back before calling it done."""

import hashlib
import shutil
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.errors import InputError
from harness.models.custom import team_code
from harness.models.encoding import NumberCode
from harness.models.predictor import MODEL_FORMAT, Predictor
from harness.models.registry import MODELS
from harness.runner.keys import version
from harness.store.files import as_json
from harness.tracking.backend import import_mlflow

_TO_LOAD = ("joblib", "pyarrow", "pydantic", "charset-normalizer", "platformdirs", "mlflow")
_BUNDLE_FILES = {
    *("MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt", "code", "data"),
    *("model.joblib", "model.json", "model.onnx"),
    *(adapter.native_file for adapter in MODELS.values()),
}


def export_model(
    content: bytes, sample: pd.DataFrame, card: dict[str, Any], output: Path, onnx: bool
) -> list[str]:
    """`sample` holds rows as a user has them. Returns the names of what was written."""
    predictor = Predictor.from_bytes(content)
    check_output(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".export") as scratch:
        model_file, bundle = Path(scratch, "model.joblib"), Path(scratch, "bundle")
        model_file.write_bytes(content)
        expected = predictor.predict_frame(sample)
        _require_same(load_model(model_file).predict_frame(sample), expected, "joblib")
        if output.suffix == ".joblib" and not onnx:
            return [model_file.replace(output).name]
        if output.suffix == ".onnx":
            return [_save_onnx(predictor, sample, Path(scratch, "model.onnx")).replace(output).name]

        libraries = card["versions"] | {name: version(name) for name in _TO_LOAD}
        libraries.pop("optuna")
        _save_mlflow(predictor, model_file, libraries, bundle)
        loaded = import_mlflow().pyfunc.load_model(str(bundle))
        _require_same(loaded.predict(sample), expected, "MLflow")
        written = [model_file.rename(bundle / "model.joblib").name, "MLmodel", "model.json"]
        if predictor.pipeline.model.native_file:
            written.append(
                _save_native(predictor, sample, bundle / predictor.pipeline.model.native_file).name
            )
        if onnx:
            written.append(_save_onnx(predictor, sample, bundle / "model.onnx").name)
        sha256 = hashlib.sha256(content).hexdigest()
        card = {"format": MODEL_FORMAT, **card, "sha256": sha256, "versions": libraries}
        (bundle / "model.json").write_bytes(as_json(card | _preprocessing(predictor)))
        if output.exists():
            output.rename(Path(scratch, "replaced"))
        bundle.rename(output)
    return written


def check_output(output: Path) -> None:
    """An earlier export may be replaced, but never a file that someone else put there."""
    if output.suffix in (".joblib", ".onnx"):
        replaceable = output.is_file()
    else:
        names = {path.name for path in output.glob("*")}
        earlier = {"MLmodel", "model.json"} <= names <= _BUNDLE_FILES
        replaceable = output.is_dir() and (earlier or not names)
    if output.exists() and not replaceable:
        raise InputError(f"{output} holds more than an exported model; choose another --output.")


def load_model(path: Path) -> Predictor:
    """Loading runs code in the file, as any pickle does: load only models that you trust."""
    if (path / "code").is_dir():
        sys.path.append(str(path / "code"))  # a team's own estimator
    file = path / "model.joblib" if path.is_dir() else path
    try:
        return Predictor.from_bytes(file.read_bytes())
    except InputError:
        raise
    except Exception as error:  # unpickling can fail in any way
        raise InputError(f"cannot load an exported model from {path}: {error!r}") from None


def _require_same(found: pd.DataFrame, expected: pd.DataFrame, what: str) -> None:
    if not found.equals(expected):
        raise RuntimeError(f"the {what} model does not reproduce the predictions")


def _require_close(found: Array, expected: Array, what: str) -> None:
    if not np.allclose(found, expected, rtol=1e-5, atol=1e-4 * (expected.std() or 1)):
        raise RuntimeError(f"the {what} model is off by up to {np.abs(found - expected).max():g}")


def _save_mlflow(
    predictor: Predictor,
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
    outputs: list[Any] = [ColSpec("string" if labels else "double", "prediction")]
    outputs += [ColSpec("double", f"probability_{label}") for label in labels]
    with warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            str(path),
            loader_module="harness.export.pyfunc",
            data_path=str(model_file),
            code_paths=[str(Path(__file__).parents[1]), *_team_code(predictor)],
            signature=mlflow.models.ModelSignature(Schema(inputs), Schema(outputs)),
            pip_requirements=[f"{name}=={number}" for name, number in libraries.items()],
        )
    for cache in list(path.rglob("__pycache__")):
        shutil.rmtree(cache)


def _team_code(predictor: Predictor) -> list[str]:
    kind = predictor.pipeline.model.setup.kind
    return list(map(str, team_code(kind).bundled)) if ":" in kind else []


def _save_native(predictor: Predictor, sample: pd.DataFrame, path: Path) -> Path:
    features, pipeline = predictor.features_of(sample), predictor.pipeline
    reloaded = replace(pipeline, model=pipeline.model.save_native(path))
    _require_close(reloaded.predict(features), pipeline.predict(features), "native")
    return path


def _save_onnx(predictor: Predictor, sample: pd.DataFrame, path: Path) -> Path:
    from harness.export import onnx

    features = predictor.features_of(sample)
    path.write_bytes(onnx.to_onnx(predictor).SerializeToString())
    _require_close(onnx.run(path, features), predictor.pipeline.predict(features), "ONNX")
    return path


def _preprocessing(predictor: Predictor) -> dict[str, Any]:
    """All that a user of the native file must do before and after it."""
    steps = predictor.pipeline.preprocessing
    features = [
        {"name": code.name, "outputs": code.outputs}
        | (
            {"fill": code.fill}
            if isinstance(code, NumberCode)
            else {"levels": code.levels, "table": code.table}
        )
        for code in steps.codes or []
    ]
    return {
        "labels": predictor.interface.labels,
        "columns": {column.name: column.kind for column in predictor.interface.columns},
        "features": features,
        "target": {"offset": steps.offset, "scale": steps.scale},
    }
