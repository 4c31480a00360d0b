"""What the data leaves open and only the spec can settle."""

import json
import re
from dataclasses import dataclass

from harness.errors import InputError


@dataclass(frozen=True)
class Answer:
    """One line of a dataset's spec."""

    key: str
    value: str | bool | list[str] | dict[str, bool]
    when: str  # such as "if it is known only afterwards"

    def __str__(self) -> str:
        return f"`{self.key}: {as_yaml(self.value)}` {self.when}"


@dataclass(frozen=True)
class Question:
    evidence: str
    safe: Answer  # the one that cannot inflate a score
    other: Answer

    def __str__(self) -> str:
        return f"{self.evidence} Write {self.safe}, or {self.other}."


class OpenQuestions(InputError):
    def __init__(self, questions: list[Question]) -> None:
        super().__init__("\n".join(map(str, questions)))
        self.questions = questions


def as_yaml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{as_yaml(key)}: {as_yaml(item)}' for key, item in value.items())}}}"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./-]*|0|-?[1-9]\d*", value)
    is_word = str(value).lower() in ("true", "false", "null")
    return str(value) if plain and not is_word else json.dumps(value, ensure_ascii=False)
