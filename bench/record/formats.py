"""The stored formats. Earlier ones are migrated as they are read; the log is never rewritten."""

import json
from typing import Any

from bench.record.entries import OUT_OF_MEMORY, Entry, from_json
from bench.study.description import Study
from bench.study.options import Protocol
from search_spaces import Space

FORMAT = 2


def write_study(study: Study) -> str:
    return json.dumps({"format": FORMAT} | study.model_dump(mode="json"), indent=1)


def read_study(fields: dict[str, Any]) -> Study:
    """The protocol and the space are not held to today's bounds and steps."""
    if fields["format"] == 1:
        for task in fields["tasks"].values():
            task["chooses_winner"] = task.pop("leads")
        found = fields["audit"].pop("giveaways")
        fields["audit"]["confounders"] = [each | {"fraction": each["share"]} for each in found]
    protocol, space = (
        Protocol.model_construct(**fields["protocol"]),
        Space.as_stored(fields["space"]),
    )
    return Study.model_validate(fields | {"protocol": protocol, "space": space})


def read_entry(line: bytes) -> Entry:
    content = json.loads(line)
    return from_json(content if len(content) == 1 else _entry_from_1(content))


def _entry_from_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Its lines did not name their type."""
    if "job" not in fields:
        return {"finals": fields}
    if fields["status"] == "paused":  # these were not numbered, so the folds are fitted again
        return {"pause": {"job": fields["job"], "finished": []}}
    fields["job"]["prune_below"] = fields["job"].pop("floors", [])
    if fields.get("reason", "").startswith(("MemoryError", "ResourceExhaustedError")):
        fields["reason"] = f"{OUT_OF_MEMORY}: {fields['reason']}"
    return {fields["job"]["kind"]: fields}
