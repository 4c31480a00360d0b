"""Find every word of scikit-learn, XGBoost or LightGBM in a spec, and name ours for it.

This reads the spec before validation, which would stop at the first of them.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from harness.errors import Place, nearest
from harness.spec import synonyms
from harness.spec.document import Document
from harness.spec.knobs import KNOBS
from harness.spec.schema import Claim, DatasetSpec, ModelSpec, Search, Spec, Sweep, Validation
from harness.spec.synonyms import Part

_KEYS: dict[Part, Collection[str]] = {
    "spec": Spec.model_fields,
    "cv": Validation.model_fields,
    "search": Search.model_fields,
    "sweep": Sweep.model_fields,
    "claims": Claim.model_fields,
    "datasets": (*DatasetSpec.model_fields, "suite", "X", "y"),
    "models": ModelSpec.model_fields,
    "params": KNOBS,
}
_WHERE: dict[Part, str] = {
    "spec": "at the top level",
    "cv": "under `cv`",
    "search": "under `search`",
    "datasets": "in the dataset's entry",
    "models": "in the model's entry",
    "params": "under the model's `params`",
    "native": "under the model's `native`, with one value",
}
_SHARE = "a share of the columns, above 0 and up to 1"


@dataclass(frozen=True)
class _Correction:
    place: Place
    advice: str
    foreign: bool = True  # False for a mere slip, which validation explains better when alone


def corrections(document: Document) -> list[str]:
    """A line for each wrong name, or none if no name is another library's."""
    found = list(_Reader(as_mapping(document.content)).read())
    if not any(each.foreign for each in found):
        return []
    return [f"{document.locate(*each.place)}: {each.advice}." for each in found]


class _Reader:
    def __init__(self, spec: Mapping[str, Any]) -> None:
        self._spec = spec
        entries = [as_entry(entry) for _, entry in _items(spec.get("models"))]
        self._own_models = [entry.get("name") for entry in entries if ":" in _kind(entry)]
        self._labels = [entry.get("name") for entry in entries if _has_own_name(entry)]

    def read(self) -> Iterator[_Correction]:
        return self._section(self._spec, "spec", ())

    def _section(
        self, given: object, part: Part, place: Place, kind: str = ""
    ) -> Iterator[_Correction]:
        """`kind` is that of the model in whose entry the section stands."""
        section = as_mapping(given)
        for word, value in section.items():
            here, key = (*place, word), word
            if word not in _KEYS.get(part, ()):
                correction, key = _for_key(word, part, here, kind)
                if correction:
                    yield correction
            if key:
                yield from self._value(key, value, section, here, kind)

    def _value(
        self, key: str, value: object, section: Mapping[str, Any], place: Place, kind: str
    ) -> Iterator[_Correction]:
        match key:
            case "cv" if isinstance(value, int):
                yield _Correction(place, f"write {{'folds': {value}}}")
            case "cv" | "search" | "sweep":
                yield from self._section(value, key, place)
            case "datasets" | "claims":
                for index, entry in _items(value):
                    yield from self._section(entry, key, (*place, *index))
            case "models" if len(place) == 1:
                for index, entry in _items(value):
                    yield from self._model(entry, (*place, *index))
            case "params" | "space" | "native" if ":" not in kind:  # a team's model has its own
                yield from self._section(
                    value, "native" if key == "native" else "params", place, kind
                )
            case "over" if not self._sweeps_own_models(section):
                yield from _for_values(value, synonyms.KEYS["params"], place)
            case "baseline" | "models" | "model" | "beats" | "matches":
                labels = [] if kind else self._labels
                names = {word: ours for word, ours in synonyms.MODELS.items() if word not in labels}
                yield from _for_values(value, names, place)
            case "task" if isinstance(value, str) and value == "classification":
                yield _Correction(place, "write 'binary' or 'multiclass'")
            case "max_depth" if any(type(v) is int and v in (0, -1) for _, v in _items(value)):
                yield _Correction(place, "write null, or None in Python, for no limit")
            case "colsample" if any(_is_no_share(each) for _, each in _items(value)):
                yield _Correction(place, f"give {_SHARE}")
            case _:
                yield from _for_values(value, synonyms.VALUES.get(key, {}), place)

    def _model(self, given: object, place: Place) -> Iterator[_Correction]:
        if hasattr(given, "get_params"):
            name = type(given).__name__
            ours = synonyms.MODELS.get(name, f"{type(given).__module__}:{name}")
            entry = f"{{'name': ..., 'model': '{ours}', 'params': ...}}"
            yield _Correction(place, f"a spec holds no estimator objects; write {entry}")
            return
        entry_keys = as_entry(given)
        if not _has_own_name(entry_keys):
            at_name = place if isinstance(given, str) else (*place, "name")
            yield from _for_values(entry_keys.get("name"), synonyms.MODELS, at_name)
        yield from self._section(given, "models", place, _kind(entry_keys))

    def _sweeps_own_models(self, sweep: Mapping[str, Any]) -> bool:
        swept = [name for _, name in _items(sweep.get("models") or [])]
        return bool(swept) and all(name in self._own_models for name in swept)


def _for_key(word: str, part: Part, place: Place, kind: str) -> tuple[_Correction | None, str]:
    """What to write for a key that this part lacks, and our key for it, if there is one."""
    plain = word.rpartition("__")[2]  # without the step of a pipeline
    if part == "native" and _may_be_native(plain, kind):
        return None, ""
    if kind == "linear" and plain in synonyms.LINEAR:
        return _Correction(place, synonyms.LINEAR[plain]), ""
    if plain in synonyms.ADVICE:
        return _Correction(place, synonyms.ADVICE[plain]), ""
    # The nearest part that has a key for it: `n_iter` is trials in a search, and rounds in a model.
    for home in (part, *synonyms.KEYS):
        if key := synonyms.KEYS.get(home, {}).get(plain):
            if ":" in kind and home in ("params", "native"):
                return _Correction(place, "put it under the model's `params`"), ""
            what = f"the knob '{key}'" if home == "params" else f"'{key}'"
            advice = f"write {what}" if home == part else f"write {what} {_WHERE[home]}"
            return _Correction(place, advice), key
    close = nearest(word, _KEYS.get(part, ()))
    advice = f"unknown; the nearest is '{close}'" if close else "unknown here"
    return _Correction(place, advice, foreign=False), ""


def _may_be_native(word: str, kind: str) -> bool:
    return word not in synonyms.NEVER_NATIVE or word in synonyms.NATIVE_AFTER_ALL.get(kind, ())


def _for_values(given: object, ours: Mapping[str, str], place: Place) -> Iterator[_Correction]:
    for index, word in _items(given):
        if isinstance(word, str) and ours.get(word, word) != word:
            yield _Correction((*place, *index), f"write '{ours[word]}' for '{word}'")


def _is_no_share(value: object) -> bool:
    """Of the forms that `max_features` takes: a rule, None or a count."""
    if isinstance(value, str):
        return value in ("sqrt", "log2", "auto")
    return value is None or (isinstance(value, int) and value > 1)


def _items(given: object) -> list[tuple[Place, Any]]:
    """The items of a list with their positions, or else the one value."""
    if isinstance(given, list | tuple):
        return [((index,), item) for index, item in enumerate(given)]
    return [((), given)]


def as_mapping(given: object) -> Mapping[str, Any]:
    if isinstance(given, BaseModel):
        return {key: value for key, value in given if key in given.model_fields_set}
    return {str(key): given[key] for key in given} if isinstance(given, Mapping) else {}


def as_entry(given: object) -> Mapping[str, Any]:
    return {"name": given} if isinstance(given, str) else as_mapping(given)


def _has_own_name(entry: Mapping[str, Any]) -> bool:
    """Whether its `name` is only a label, since another key says what the model is."""
    return any(entry.get(key) is not None for key in ("model", "estimator", "column", "fitted"))


def _kind(entry: Mapping[str, Any]) -> str:
    named = (entry.get(key) for key in ("model", "estimator", "name"))
    kind = next((each for each in named if isinstance(each, str)), "unnamed")
    return synonyms.MODELS.get(kind, kind)
