"""What has changed in the meaning of stored parameters."""

from collections.abc import Mapping
from typing import Any


def from_format_1(params: Mapping[str, Any], selector: Any = None) -> dict[str, Any]:
    """Its GA was the plain one. `selector` is a name or a list, by default that in `params`."""
    selector = selector or params.get("selector")
    selectors = selector if isinstance(selector, list) else [selector]
    is_genetic = "ga" in selectors or "seeded_ga" in selectors
    return (
        {**params, "ga_operators": params.get("ga_operators", "plain")}
        if is_genetic
        else {**params}
    )
