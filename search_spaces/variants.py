"""A space, changed to suit the machine and the options."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from search_spaces.schema import Space
from wtban.backbones.names import source_of
from wtban.errors import InputError, first_problem
from wtban.steps import ANY_IMAGES

NARROWEST_RANGE = 32  # of k on a table, as a ratio: a narrow table gets a lower k too


def read_space(fields: dict[str, Any], origin: object) -> Space:
    try:
        return Space.model_validate(fields)
    except ValidationError as error:
        place, problem = first_problem(error)
        raise InputError(f"{origin}: {place} {problem}".replace(":  ", ": ", 1)) from None


def sized(space: Space, gpu: bool, origin: object = "the space") -> tuple[Space, list[str]]:
    """With `without_gpu` laid over it if there is no GPU, and what that changed."""
    fields, changes = space.model_dump(exclude={"without_gpu"}), list[str]()
    if not gpu:
        _lay_over(fields, space.without_gpu, changes)
    return read_space(_with_known_arms(fields, space), f"{origin}, without_gpu"), changes


def with_values(space: Space, name: str, change: Callable[[Any], Any], origin: str) -> Space:
    """With each value of one parameter replaced."""
    fields = space.model_dump()
    for domains in fields["parameters"], *fields["arms"].values():
        if isinstance(domain := domains.get(name), list):
            domains[name] = list(dict.fromkeys(map(change, domain)))
        elif isinstance(domain, dict):
            domain.update(low=change(domain["low"]), high=change(domain["high"]))
        elif domain is not None:
            domains[name] = change(domain)
    return read_space(fields, origin)


def with_backbone(space: Space, backbone: str) -> Space:
    """Arms that are named after their backbones become one, named after this."""
    if not space.values("backbone"):
        raise InputError("--backbone has no use in a space without a backbone. Try --space wtban.")
    fields = with_values(space, "backbone", lambda _: backbone, "--backbone").model_dump()
    for arm, own in space.arms.items():
        if isinstance(named := own.get("backbone"), str) and arm == source_of(named).short:
            fields["arms"][source_of(backbone).short] = fields["arms"].pop(arm)
    return read_space(_with_known_arms(fields, space), "--backbone")


def with_region(space: Space, region: str) -> Space:
    fields = space.model_dump()
    fields["parameters"]["region"] = region
    for own in fields["arms"].values():
        own.pop("region", None)
    return read_space(fields, "--region")


def for_table(space: Space, width: int) -> Space:
    """Its extractors give way to the table's own columns, and k is clipped to their number."""
    extractors = [step for _, step in space.steps() if step.role == "extractor"]
    for arm, step in space.steps():
        if step.role == "extractor" and not step.is_ours:
            raise InputError(f"An extractor takes images. On a table, make {step.name} the scaler.")
        if step.role == "layout" or (step.role == "model" and step.takes == ANY_IMAGES):
            raise InputError(
                f"Arm {arm} needs images, and --data is a table. Try --space all-selectors."
            )
    if len({step.name for step in extractors}) > 1:
        raise InputError(
            "This space compares extractors, and --data is a table. Try --space all-selectors."
        )
    unused = {"region", "extractor", *(name for step in extractors for name in step.arguments)}
    fields = space.model_dump()
    for domains in fields["parameters"], *fields["arms"].values():
        for name in unused:
            domains.pop(name, None)
        if isinstance(k := domains.get("k"), dict) and k["high"] > width:
            k["low"] = min(k["low"], max(1, width // NARROWEST_RANGE))
    fields["parameters"]["extractor"] = "columns"
    if sizes := fields["size_controls"]:
        sizes["equal_k"] = [k for k in sizes["equal_k"] if k < width]
    return with_values(read_space(fields, "the space"), "k", lambda k: min(k, width), "the space")


def _lay_over(fields: dict, overrides: dict, changes: list[str], path: str = "") -> None:
    for name, value in overrides.items():
        before, place = fields.get(name), f"{path}{name}"
        if isinstance(before, dict) and isinstance(value, dict) and "low" not in before:
            _lay_over(before, value, changes, "" if name in ("arms", "parameters") else f"{place} ")
        elif value is None:
            fields.pop(name, None)
            changes.append(f"no {place}")
        else:
            fields[name] = value
            if before is not None:
                changes.append(f"{place} {_shown(value)} for {_shown(before)}")
            else:
                changes.append(f"{place} {'added' if isinstance(value, dict) else _shown(value)}")


def _shown(value: Any) -> str:
    if isinstance(value, dict) and "low" in value:
        return f"{value['low']} to {value.get('high')}"
    if isinstance(value, list):
        return "/".join(map(_shown, value))
    return re.sub(r"(?<=:)(?!//).*[/\\]", "", str(value))  # a file's folders may name the user


def _with_known_arms(fields: dict[str, Any], before: Space) -> dict[str, Any]:
    gone = set(before.arms) - set(fields.get("arms", ()))
    for table in fields.get("tables", {}).values():
        table["arms"] = [arm for arm in table.get("arms", []) if arm not in gone]
    return fields
