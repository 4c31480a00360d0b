"""What a run knows about scoring that the fitted model does not: id, cut-off and distributions.

It is kept apart from the model's bytes, whose hash names the model that met the holdout.
"""

import json
from dataclasses import dataclass, field

from harness.data.distribution import Distribution
from harness.files import as_json
from harness.records import as_record

SCORING_FILE = "scoring.json"
_MARK = b"\n# harness: the model ends above, and scoring.json follows\n"
_PICKLES_END = b"."


@dataclass(frozen=True)
class CutOff:
    probability: float  # of the positive class; the highest that is accepted
    rule: str  # how it was chosen, in words

    def in_words(self, positive: str) -> str:
        return (
            f"The cut-off refuses rows where the probability of '{positive}' is above "
            f"{self.probability:.4g}; out of fold, that {self.rule}."
        )


@dataclass(frozen=True)
class Scoring:
    id: str | None = None
    cut_off: CutOff | None = None
    scores: dict[str, list[Distribution]] = field(default_factory=dict)  # see `shift.references`
    features: dict[str, Distribution] = field(default_factory=dict)  # in the training rows
    lacks: list[str] = field(default_factory=list)  # a sentence for each part that is not known

    def to_bytes(self) -> bytes:
        return as_json(self)

    @classmethod
    def from_bytes(cls, content: bytes | None) -> "Scoring":
        if content:
            return as_record(cls, json.loads(content))
        return cls(
            lacks=[
                "This model has no record of its run, so no id is carried, no cut-off is applied "
                "and no shift is measured. It comes from an earlier version, or was taken out of "
                "its folder; export it again to get them."
            ]
        )


def joined(model: bytes, scoring: Scoring) -> bytes:
    """Both in one file. Unpickling stops where the model ends."""
    return model + _MARK + scoring.to_bytes()


def parted(content: bytes) -> tuple[bytes, bytes | None]:
    if content.endswith(_PICKLES_END) or _MARK not in content:
        return content, None
    model, _, scoring = content.rpartition(_MARK)
    return model, scoring
