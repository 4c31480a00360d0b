"""model.joblib: plain data beside the library's own model, so that our classes are free to move.

The fields of the records in `_Header` are its keys. Format 1 was a pickled `Predictor`.
"""

import io
import json
import re
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from harness.arrays import Array
from harness.errors import InputError
from harness.models.base import Setup
from harness.models.calibration import Calibration
from harness.models.constant import Constant
from harness.models.pipeline import Pipeline, Preprocessing
from harness.models.predictor import MODEL_FORMAT, Interface, Predictor
from harness.models.registry import adapter_for
from harness.records import as_plain, as_record

# After the pickle's protocol and frame: the class of format 1, or the first item of later ones.
_START = re.compile(
    rb"\x80.(\x95.{8})?"
    rb"(\x8c.harness\.models\.predictor|}\x94\(\x8c.exported_by\x94\x8c\x07harness)",
    re.DOTALL,
)
_ARRAY = "__array__"


@dataclass(frozen=True)
class _Header:
    interface: Interface
    preprocessing: Preprocessing
    calibration: Calibration | None
    setup: Setup
    adapter: str  # the setup's kind, or `constant` where there was nothing to learn
    team_code: dict[str, str] | None


def to_bytes(predictor: Predictor) -> bytes:
    pipeline, model = predictor.pipeline, predictor.pipeline.model
    header = _Header(
        interface=predictor.interface,
        preprocessing=pipeline.preprocessing,
        calibration=pipeline.calibration,
        setup=model.setup,
        adapter="constant" if isinstance(model, Constant) else model.setup.kind,
        team_code=predictor.team_code,
    )
    content = {"exported_by": "harness", "format": MODEL_FORMAT, **_as_data(header)}
    joblib.dump(content | {"model": model.to_state()}, buffer := io.BytesIO(), protocol=4)
    return buffer.getvalue()


def from_bytes(content: bytes) -> Predictor:
    saved = joblib.load(io.BytesIO(content))
    if isinstance(saved, Predictor):
        return saved
    if not isinstance(saved, dict) or saved.get("exported_by") != "harness":
        raise InputError("this model was not exported by harness.")
    if saved["format"] > MODEL_FORMAT:
        raise InputError("this model was exported by a later version of harness; upgrade it.")
    header = as_record(_Header, saved)
    model = adapter_for(header.adapter)(header.setup)
    model.restore(saved["model"])
    pipeline = Pipeline(header.preprocessing, model, header.calibration)
    return Predictor(header.interface, pipeline, header.team_code, saved["format"])


def starts_as_model_file(start: bytes) -> bool:
    """Tells without unpickling, which would run whatever the file holds."""
    return bool(_START.match(start))


def _as_data(header: _Header) -> Any:
    """By way of JSON, since a pickle's bytes depend on which equal strings are one object."""
    arrays: list[Array] = []

    def plain(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return as_plain(value)
        arrays.append(np.array(value, order="C"))
        return {_ARRAY: len(arrays) - 1}

    return json.loads(
        json.dumps(header, default=plain),
        object_hook=lambda found: arrays[found[_ARRAY]] if _ARRAY in found else found,
    )
