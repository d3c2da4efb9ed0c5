"""Keys and seeds that depend on nothing but what they are derived from."""

import hashlib
import json


def digest(*parts: object) -> str:
    """A hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A 31-bit seed, which every library here accepts."""
    return int(digest(*parts)[:8], 16) >> 1
