"""The stored formats. Earlier ones are migrated as they are read; the log is never rewritten."""

import json
from collections.abc import Iterable
from typing import Any

from bench.record.entries import OUT_OF_MEMORY, Entry, Finals, from_json
from bench.study.description import Study
from bench.study.jobs import Job
from bench.study.options import Protocol
from search_spaces import Space
from wtban.formats import from_format_1

FORMAT = 2


def write_study(study: Study) -> str:
    return json.dumps({"format": FORMAT} | study.model_dump(mode="json"), indent=1)


def read_study(fields: dict[str, Any]) -> Study:
    """The protocol and the space are not held to today's bounds and steps."""
    if fields["format"] == 1:
        for task in fields["tasks"].values():
            task["chooses_winner"] = task.pop("leads")
            task["folds"] = 1 if task["size"] else fields["protocol"]["folds"] or 1
        for job in fields["replay"] or []:
            job["params"] = from_format_1(job["params"])
        fields |= {"began_in_format": 1, "space": space_from_1(fields["space"])}
        found = fields["audit"].pop("giveaways")
        fields["audit"]["confounders"] = [each | {"fraction": each["share"]} for each in found]
    protocol, space = (
        Protocol.model_construct(**fields["protocol"]),
        Space.as_stored(fields["space"]),
    )
    return Study.model_validate(fields | {"protocol": protocol, "space": space})


def space_from_1(space: dict[str, Any]) -> dict[str, Any]:
    if "ga_operators" in (shared := space["parameters"]):
        return space
    arms = space["arms"].items()
    plain = {arm: from_format_1(own, (shared | own).get("selector")) for arm, own in arms}
    return space | {"arms": plain}


def read_log(lines: Iterable[bytes]) -> list[Entry | None]:
    """None stands for a damaged line."""
    entries: list[Entry | None] = []
    new_keys: dict[str, str] = {}  # a job's key follows from its parameters
    for line in lines:
        try:
            content = json.loads(line)
            entries.append(
                from_json(content if len(content) == 1 else _entry_from_1(content, new_keys))
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            entries.append(None)
    for entry in entries:
        if isinstance(entry, Finals):
            entry.keys = [new_keys.get(key, key) for key in entry.keys]
    return entries


def _entry_from_1(fields: dict[str, Any], new_keys: dict[str, str]) -> dict[str, Any]:
    """Its lines did not name their type."""
    if "job" not in fields:
        return {"finals": fields}
    if fields["status"] == "paused":  # these were not numbered, so the folds are fitted again
        return {"pause": {"job": fields["job"], "finished": []}}
    old = Job(**fields["job"], prune_below=fields["job"].get("floors", []))
    fields["job"] = old.model_copy(update={"params": from_format_1(old.params)})
    new_keys[old.key] = fields["job"].key
    if fields.get("reason", "").startswith(("MemoryError", "ResourceExhaustedError")):
        fields["reason"] = f"{OUT_OF_MEMORY}: {fields['reason']}"
    return {old.kind: fields}
