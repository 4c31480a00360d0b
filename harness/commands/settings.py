"""Spec lines given on the command line with --set, for commands that have no spec."""

from typing import Any

from harness.errors import InputError
from harness.spec.document import Document


def parse_settings(lines: list[str]) -> tuple[dict[str, Any], Document]:
    document = Document("--set")
    if not lines:
        return {}, document
    with document.blame():
        document.parse("\n".join(lines))
        if not isinstance(document.content, dict):
            raise InputError("write each as 'key: value'.")
    return document.content, document


def with_advice(error: InputError) -> InputError:
    advice = " Here, pass such a line with --set, in quotes." if "`" in str(error) else ""
    return InputError(f"{error}{advice}")
