"""What a run knows about scoring that the fitted model does not: id, cut-off and distributions.

It is kept apart from the model's bytes, whose hash names the model that met the holdout.
"""

import json
from dataclasses import dataclass, field

from harness.data.distribution import Distribution
from harness.errors import InputError
from harness.files import as_json
from harness.records import as_record

SCORING_FILE = "scoring.json"
_MARK = b"\n# harness: the model ends above, and scoring.json follows\n"
_PICKLES_END = b"."


@dataclass(frozen=True)
class CutOff:
    probability: float  # of the positive class; the highest that is accepted
    rule: str | None = None  # how it was chosen, in words; None if a user set it

    def in_words(self, positive: str) -> str:
        why = f"out of fold, that {self.rule}" if self.rule else f"it was set in {SCORING_FILE}"
        return (
            f"The cut-off refuses rows where the probability of '{positive}' is above "
            f"{self.probability:.4g}; {why}."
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
            try:
                record = json.loads(content)
                if type(own := record.get("cut_off")) is float and 0 < own < 1:
                    record["cut_off"] = {"probability": own}
                return as_record(cls, record)
            except ValueError:
                raise InputError(
                    f"cannot read the model's {SCORING_FILE}. If you edited it, write a "
                    'probability as in `"cut_off": 0.25`.'
                ) from None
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
