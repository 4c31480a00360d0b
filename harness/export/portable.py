"""The forms of a model that need no harness: its library's own file, and ONNX."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.models.encoding import CategoryCode, Code, NumberCode, level_numbers
from harness.models.predictor import Predictor


def save_native(predictor: Predictor, sample: pd.DataFrame, path: Path) -> Path:
    """The trees absorb the calibration, so the file gives the final probabilities by itself."""
    features, pipeline = predictor.features_of(sample), predictor.pipeline
    model = pipeline.model.save_native(path, native_names(predictor), pipeline.calibration)
    reloaded = replace(pipeline, model=model, calibration=None)
    require_close(reloaded.predict(features), pipeline.predict(features), "native")
    return path


def save_onnx(predictor: Predictor, sample: pd.DataFrame, path: Path) -> Path:
    from harness.export import onnx

    features, pipeline = predictor.features_of(sample), predictor.pipeline
    path.write_bytes(onnx.to_onnx(predictor).SerializeToString())
    found = onnx.run(path, _spelt_as_in_training(features, pipeline.preprocessing.codes or []))
    require_close(found, pipeline.predict(features), "ONNX")
    return path


def native_names(predictor: Predictor) -> list[str]:
    """The trees' inputs, with `_` for each mark that the library refuses, and no two alike."""
    steps, model = predictor.pipeline.preprocessing, predictor.pipeline.model
    names: dict[str, None] = {}
    for output in (output for code in steps.codes or [] for output in code.outputs):
        name = re.sub(model.refused_in_names, "_", output)
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def describe_preprocessing(predictor: Predictor) -> dict[str, Any]:
    """All that a user of the native file must do before and after it."""
    steps = predictor.pipeline.preprocessing
    features = [
        {"name": code.name, "outputs": code.outputs}
        | (
            {"fill": code.fill, "offset": code.offset, "scale": code.scale}
            if isinstance(code, NumberCode)
            else {"levels": code.levels, "table": code.table}
        )
        for code in steps.codes or []
    ]
    return {
        "labels": predictor.interface.labels,
        "columns": {column.name: column.kind for column in predictor.interface.columns},
        "features": features,
        "native_names": native_names(predictor),
        "target": {"offset": steps.offset, "scale": steps.scale},
        "calibrated": predictor.pipeline.calibration is not None,
    }


def require_close(found: Array, expected: Array, what: str) -> None:
    """Allow for float32's rounding, but never so much that it hides how the predictions vary."""
    tolerance = 1e-5 * np.abs(expected)
    if np.ptp(expected):
        tolerance = np.minimum(tolerance, 0.02 * expected.std()) + 1e-4 * expected.std()
    errors = np.abs(found - expected)
    if not (errors <= tolerance).all():
        raise RuntimeError(f"the {what} model is off by up to {errors.max():g}")


def _spelt_as_in_training(features: pd.DataFrame, codes: list[Code]) -> pd.DataFrame:
    """The graph only looks texts up, so it cannot match a level in any other spelling."""
    features = features.copy()
    for code in codes:
        if isinstance(code, CategoryCode) and code.levels:
            spellings = np.array([*code.levels, max(code.levels, key=len) + " (unseen)"], object)
            features[code.name] = spellings[level_numbers(features[code.name], code.levels)]
    return features
