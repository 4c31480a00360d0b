"""What the user is told about how their data was prepared."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Remark:
    kind: Literal["set_aside", "warning", "note"]
    text: str  # the whole sentence
    column: str | None = None
