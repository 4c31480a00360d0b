"""From a path, a dictionary or an object to a validated spec whose datasets all have a source."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.spec.catalogue import Catalogue, read_catalogue
from harness.spec.document import Document, Origin
from harness.spec.schema import Spec
from harness.spec.vocabulary import as_entry, as_mapping, corrections

SpecLike = str | PathLike[str] | Mapping[str, Any] | Spec


def load_spec(given: SpecLike, data: Mapping[str, Any] | None = None) -> tuple[Spec, Document]:
    """`data` holds the `X` and `y` of a spec that names no source itself."""
    document = _document(given)
    if wrong := corrections(document):
        advice = "the spec uses another library's words. Change each of these:"
        raise InputError("\n  ".join([advice, *wrong]))
    with document.blame("datasets"):
        content = _with_data(document.content, data) if data else document.content
    spec = document.validate(Spec, content)
    is_complete = all(dataset.sources for dataset in spec.datasets)
    catalogue = Catalogue() if is_complete else read_catalogue(document.folder)
    with document.blame("datasets"):
        listed = catalogue.expand(spec.datasets)
    spec = spec.model_copy(update={"datasets": [each.dataset for each in listed]})
    for index, each in enumerate(listed):
        member = each.dataset.name if each.in_suite else None
        document.origins["datasets", index] = Origin(("datasets", each.index), member)
    with document.blame():
        spec.check_references()
    return spec, document


def _document(given: SpecLike) -> Document:
    if isinstance(given, str | PathLike):
        return Document.read(Path(given))
    if not isinstance(given, Mapping | Spec):
        raise InputError(
            f"a spec is a path, a dictionary or a `Spec` (got {type(given).__name__}). Pass data "
            "by name, as in harness.run(X=X, y=y), or as a dataset's `frame`."
        )
    return Document(content=given if isinstance(given, Spec) else dict(given))


def _with_data(content: Any, data: Mapping[str, Any]) -> Any:
    """The spec may have one dataset, for its name and for keys such as `positive` or `group`."""
    if not isinstance(content, Mapping | Spec):
        return content
    keys = as_mapping(content)
    entries = keys.get("datasets") or [{}]
    if not isinstance(entries, list | tuple) or len(entries) > 1:
        raise InputError("with X and y, list one dataset or none; or give each its `X` and `y`.")
    entry = {"name": "X", **as_entry(entries[0])}
    if twice := entry.keys() & data.keys():
        raise InputError("this is also passed to `run`; give it once.", 0, min(twice))
    return {**keys, "datasets": [entry | dict(data)]}
