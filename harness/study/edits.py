"""What differs between the makings of two revisions: spec, data, code and libraries."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from harness.files import plain
from harness.numerals import in_words
from harness.spec.schema import Spec
from harness.study.manifest import TARGET, Checksums, Manifest

Part = Literal["spec", "data", "code", "library versions"]
RowCounts = Mapping[str, int]  # outside the holdout, by dataset

_NAMED_LISTS = ("datasets", "models")
# A manifest knows a Python object by its `repr`.
_NUMPY_REPR = re.compile(r"\bnp\.\w+\(([^()]*)\)|\barray\((\[[^()]*\])(?:,\s*dtype=\w+)?\)")


@dataclass(frozen=True)
class Edit:
    part: Part
    subject: str  # a top-level key of the spec, a dataset, kinds of model, or a library
    text: str


def edits_between(
    old: Manifest, new: Manifest, rows: tuple[RowCounts, RowCounts] = ({}, {})
) -> list[Edit]:
    before, after = _settings(old), _settings(new)
    in_spec = [
        Edit("spec", key, text)
        for key in after
        for text in _spec_edits(before[key], after[key], (key,))
    ]
    return [*in_spec, *_data_edits(old, new, rows), *_code_edits(old, new), *_upgrades(old, new)]


def by_part(edits: Iterable[Edit]) -> dict[Part, list[Edit]]:
    return {part: list(own) for part, own in groupby(edits, lambda edit: edit.part)}


def plain_text(value: object) -> str:
    """A value as a spec would spell it."""
    match plain(value):
        case dict(entries):
            pairs = (f"{plain_text(key)}: {plain_text(item)}" for key, item in entries.items())
            return f"{{{', '.join(pairs)}}}"
        case list(items):
            return f"[{', '.join(map(plain_text, items))}]"
        case str(text) if text:
            return _NUMPY_REPR.sub(r"\1\2", text)
        case None:
            return "none"
        case other:
            return json.dumps(other)


def _settings(manifest: Manifest) -> dict[str, Any]:
    """With today's defaults, so that a key that an earlier version lacked is no edit."""
    spec = Spec.model_validate(manifest.spec)
    settings = spec.model_dump(mode="json")
    settings["claims"] = [claim.model_dump(exclude_defaults=True) for claim in spec.claims]
    return settings | {key: {each["name"]: each for each in settings[key]} for key in _NAMED_LISTS}


def _spec_edits(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[str]:
    place = ".".join(path)
    if place in _NAMED_LISTS:
        yield from _added_and_removed(f"{place}: ", list(old), list(new))
        old, new = ({name: side[name] for name in new if name in old} for side in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            yield from _spec_edits(old.get(key), new.get(key), (*path, key))
    elif (before := plain_text(old)) != (after := plain_text(new)):
        members = isinstance(old, list) and isinstance(new, list)
        changed = list(_added_and_removed(f"{place}: ", old, new)) if members else []
        yield from changed or [f"{place}: {before} to {after}"]


def _added_and_removed(opening: str, old: list[Any], new: list[Any]) -> Iterator[str]:
    before, after = (dict.fromkeys(map(plain_text, items)) for items in (old, new))
    for verb, own, other in (("added", after, before), ("removed", before, after)):
        if items := [item for item in own if item not in other]:
            yield f"{opening}{verb} {in_words(items, most=12)}"


def _data_edits(old: Manifest, new: Manifest, rows: tuple[RowCounts, RowCounts]) -> Iterator[Edit]:
    yield from (Edit("data", n, f"{n}: no longer loads") for n in new.unloaded if n in old.data)
    yield from (Edit("data", n, f"{n}: now loads") for n in old.unloaded if n in new.data)
    for name in (name for name in new.data if name in old.data):
        before, after, found = old.data[name], new.data[name], []
        was, now = (side.columns.get(name, Checksums({}, {})) for side in (old, new))
        if before.training != after.training:
            found = _training_edits(was.training, now.training, *(side.get(name) for side in rows))
        if before.holdout and after.holdout and before.holdout != after.holdout:
            if changed := _changed_columns(was.holdout, now.holdout):
                found.append(f"other values of {changed} in the holdout")
            elif not (found and was.holdout and now.holdout):  # or it only has other features too
                found.append("the holdout changed")
        if before.context != after.context and not found:
            found.append(
                "its ids, times or segments, or an existing or fitted model's scores, changed"
            )
        if found:
            yield Edit("data", name, f"{name}: {'; '.join(found)}")


def _training_edits(
    old: dict[str, str], new: dict[str, str], old_rows: int | None, new_rows: int | None
) -> list[str]:
    """`old` and `new` are the columns' checksums."""
    found = [f"{old_rows:,} to {new_rows:,} rows"] if old_rows and old_rows != new_rows else []
    if not (old and new):
        return found or ["the training data changed"]
    if not found and (changed := _changed_columns(old, new)):
        found.append(f"other values of {changed}")
    found += _added_and_removed("features: ", list(old), list(new))
    return found or ["the same values, in another order or with other weights, groups or times"]


def _changed_columns(old: dict[str, str], new: dict[str, str]) -> str:
    changed = [name for name, checksum in new.items() if old.get(name, checksum) != checksum]
    return in_words(["the target" if name == TARGET else name for name in changed])


def _code_edits(old: Manifest, new: Manifest) -> Iterator[Edit]:
    if old.harness != new.harness:
        yield Edit("code", "harness", f"harness {old.harness} to {new.harness}")
    if kinds := [kind for kind, code in new.code.items() if old.code.get(kind, code) != code]:
        yield Edit("code", ", ".join(kinds), f"the training code of {in_words(kinds)} changed")


def _upgrades(old: Manifest, new: Manifest) -> Iterator[Edit]:
    before, after = ({"Python": each.python} | each.versions for each in (old, new))
    for library, version in after.items():
        if before.get(library, version) != version:
            yield Edit("library versions", library, f"{library} {before[library]} to {version}")
