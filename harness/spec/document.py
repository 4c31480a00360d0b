"""YAML read as people mean it, with the line of every value kept for error messages."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from harness.errors import InputError, Place, unknown
from harness.spec.knobs import without_numpy_scalars
from harness.text import decode

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000  # with aliases expanded

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
Parsed = TypeVar("Parsed", bound=BaseModel)


@dataclass(frozen=True)
class Origin:
    """Where an item of an expanded list was written."""

    place: Place
    member: str | None  # its name, if what was written stands for several


@dataclass
class Document:
    """Where a spec or catalogue came from."""

    name: str = "spec"
    folder: Path = field(default_factory=Path.cwd)
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    origins: dict[Place, Origin] = field(default_factory=dict)  # by place in the expanded spec

    @property
    def path(self) -> Path:
        return self.folder / Path(self.name).name

    @classmethod
    def read(cls, path: Path) -> Self:
        document = cls(str(path), path.parent.resolve())
        with document.blame():
            try:
                with path.open("rb") as file:
                    content = file.read(MAX_BYTES + 1)
            except OSError as error:
                raise InputError(f"cannot read it: {error.strerror}.") from None
            if len(content) > MAX_BYTES:
                raise InputError(f"a spec may have at most {MAX_BYTES:,} bytes.")
            document.parse(unicodedata.normalize("NFC", decode(content)).replace("\xa0", " "))
        return document

    def parse(self, text: str) -> None:
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        try:
            depth = 0
            for event in yaml.parse(text, loader):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                _check_depth(depth)
            root = yaml.compose(text, loader)
        except yaml.YAMLError as error:
            problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
            hint = " Indent with spaces, not tabs." if re.search(r"^ *\t", text, re.M) else ""
            raise InputError(f"not valid YAML: {problem}.{hint}") from None
        if root is None:
            raise InputError("the file is empty.")
        self.content = self._value(root, ())

    def _value(self, node: yaml.Node, place: Place) -> Any:
        self.lines.setdefault(place, node.start_mark.line + 1)
        _check_depth(len(place))
        if len(self.lines) > MAX_VALUES:
            raise InputError(f"a spec may hold at most {MAX_VALUES:,} values.")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _plain(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for key_node, value in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError("a key must be plain text.", *place)
            key, first = key_node.value, self.lines.get((*place, key_node.value))
            self.lines[*place, key] = key_node.start_mark.line + 1
            if key in mapping:
                raise InputError(f"this key is repeated (first on line {first}).", *place, key)
            mapping[key] = self._value(value, (*place, key))
        inherited = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return inherited | mapping

    def validate(self, kind: type[Parsed], content: Any, *place: str | int) -> Parsed:
        with self.blame(*place):
            try:
                return kind.model_validate(content)
            except ValidationError as error:
                raise _first_problem(error) from None

    @contextmanager
    def blame(self, *place: str | int) -> Iterator[None]:
        """Put the file, line and place in front of an error about this part of the document."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.locate(*place, *error.place)}: {error}") from None

    def locate(self, *place: str | int) -> str:
        """Such as `spec.yaml, line 6: models[1].params`."""
        origin = self.origins.get(place[:2], Origin(place[:2], None))
        place = (*origin.place, *place[2:])
        known = [place[:size] for size in range(len(place), 0, -1) if place[:size] in self.lines]
        where = f"{self.name}, line {self.lines[known[0]]}" if known else self.name
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in place).lstrip(".")
        path += f", for {origin.member}" if origin.member else ""
        return f"{where}: {path}" if path else where


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"a spec may nest at most {MAX_DEPTH} levels deep.")


def _plain(text: str) -> Any:
    """Unlike in YAML 1.1, `1e-3` is a number, while `yes`, `007` and dates stay text."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,17})", text):
        return int(text)
    if re.fullmatch(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)", text):
        return float(text)
    return _WORDS.get(text.lower(), text)


def _first_problem(error: ValidationError) -> InputError:
    problem = error.errors()[0]
    place = [part for part in problem["loc"] if not re.search(r"[(\[]", str(part))]
    cause, given = problem.get("ctx", {}).get("error"), without_numpy_scalars(problem["input"])
    if isinstance(cause, InputError):
        return InputError(str(cause), *place, *cause.place)
    if problem["type"] == "missing":
        return InputError("this key is required.", *place)
    if problem["type"] == "literal_error":
        choices = re.split(r", | or ", problem["ctx"]["expected"])
        return unknown("value", given, [choice.strip("'") for choice in choices], *place)
    message = "Input should be `key: value` lines" if problem["type"] == "model_type" else None
    return InputError(f"{message or problem['msg']} (got {given!r:.80}).", *place)
