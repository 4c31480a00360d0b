"""Open a model that was fitted elsewhere, and find what it expects to be given."""

import hashlib
import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from harness.arrays import Array
from harness.errors import InputError, unknown
from harness.models.model_file import starts_as_model_file
from harness.models.predictor import Predictor

LoadExport = Callable[[Path], Predictor]
_PARTS = ("steps", "transformer_list", "transformers_")  # lists of (name, estimator, ...)
_WRAPPED = ("best_estimator_", "estimator_", "regressor_", "estimator")


@dataclass(frozen=True)
class Opened:
    model: Any  # a `Predictor`, or a scikit-learn estimator
    source: str  # in words, for the report


def open_fitted(given: str, folder: Path, load_export: LoadExport) -> Opened:
    """`given` is a file, an exported folder, or module:name. Opening any of them runs its code."""
    path = folder / Path(given).expanduser()
    if not path.exists() and re.fullmatch(r"[\w.]+:[\w.]+", given):
        return Opened(_checked(_imported(given)), given)
    file = path / "model.joblib" if path.is_dir() else path
    if not file.is_file():
        siblings = sorted(each.name for each in file.parent.glob("*"))
        raise unknown(f"file in {file.parent}:", file.name, siblings)
    with file.open("rb") as stream:
        exported = starts_as_model_file(stream.read(200))
        stream.seek(0)
        source = f"{path.name} (SHA-256 {hashlib.file_digest(stream, 'sha256').hexdigest()[:12]})"
    if exported:
        return Opened(load_export(path), source)
    try:
        model = joblib.load(file)
    except Exception as error:  # unpickling can fail in any way
        advice = "It must be a file that joblib.dump or pickle wrote."
        if isinstance(error, ImportError | AttributeError):
            advice = "Its classes must be installed, or lie in a module beside the spec."
        raise InputError(f"cannot load {path.name}: {error!r}. {advice}") from None
    return Opened(_checked(model), source)


def _imported(name: str) -> Any:
    try:
        found = pkgutil.resolve_name(name)
        return found if hasattr(found, "predict") else found()
    except Exception as error:  # it runs the team's code
        raise InputError(f"cannot get a model from {name}: {error!r}") from None


def _checked(model: Any) -> Any:
    if not (hasattr(model, "predict") or hasattr(model, "predict_proba")):
        raise InputError(f"it holds a {type(model).__name__}, which cannot predict.")
    return model


def input_names(model: Any) -> list[str] | None:
    """The columns that it was fitted to, if it knows them. LightGBM invents names for an array."""
    names = list(map(str, getattr(model, "feature_names_in_", ())))
    invented = names == [f"Column_{index}" for index in range(len(names))]
    return None if invented else names


def encoder_levels(model: Any) -> dict[str, Array]:
    """By column, the labels that the model's encoders learned."""
    levels: dict[str, Array] = {}
    for part in _parts(model):
        if hasattr(part, "categories_") and hasattr(part, "feature_names_in_"):
            levels |= dict(zip(part.feature_names_in_, part.categories_, strict=True))
        for _, branch, columns in getattr(part, "transformers_", ()):
            # After an imputer, an encoder meets an array, and only the branch knows the names.
            for learned in (getattr(step, "categories_", None) for step in _parts(branch)):
                if learned and isinstance(columns, list) and len(columns) == len(learned):
                    levels |= dict(zip(columns, learned, strict=True))
    return levels


def _parts(model: Any) -> Iterator[Any]:
    yield model
    own = getattr(model, "__dict__", {})  # a wrapper also answers for what it wraps
    inner = [part[1] for name in _PARTS for part in own.get(name, ())]
    inner += [own[name] for name in _WRAPPED if name in own]
    for part in [*inner, *own.get("calibrated_classifiers_", ())]:
        yield from _parts(part)
