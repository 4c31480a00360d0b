"""Users' text on its way in."""

import re
import unicodedata


def decode(content: bytes) -> str:
    """A byte order mark decides; otherwise UTF-8 if it is valid, else Windows-1252."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def spelling_key(label: object) -> str:
    """A label without its padding: `Aa ` and `Aa` are one spelling, as are 1, 01 and 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).split())
    return re.sub(r"^(-?)0*(\d+)(\.0+)?$", r"\1\2", text)


def label_key(label: object) -> str:
    """What a label is matched by: `Bad `, `bad` and `BAD` are one label."""
    return spelling_key(label).casefold()
