"""Users' text on its way in."""

import re
import unicodedata

import charset_normalizer

from harness.errors import InputError


def decode(content: bytes) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(content, threshold=1.0, cp_isolation=encodings).best()
    if match is None:
        raise InputError("this is not UTF-8, UTF-16 or Western European text; save it as UTF-8.")
    return str(match)


def label_key(label: object) -> str:
    """What a label is matched by: `Bad `, `bad` and `BAD` are one label, as are 1, 01 and 1.0."""
    return re.sub(
        r"^(-?)0*(\d+)(\.0+)?$",
        r"\1\2",
        " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold(),
    )
