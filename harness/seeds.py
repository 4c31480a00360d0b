"""Seeds and keys that come from names, never from order, time or worker."""

import hashlib
import json


def digest(*parts: object) -> str:
    """A stable hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def seed_for(*names: object) -> int:
    """A seed below 2**31, which every library takes unchanged."""
    return int(digest(*names), 16) % 2**31
