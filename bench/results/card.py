"""The saved model's card."""

import json

from bench.results.export import markdown_text
from bench.results.scored import Scored
from bench.results.verdict import describe_params, performance
from bench.study.splits import MAIN
from wtban.data.formats import FORMATS
from wtban.files import write_durably
from wtban.plugins import is_import_path
from wtban.saving import DESCRIPTION, KEEPS_ROWS, PRIVATE, is_private
from wtban.steps import ROLES


def write_model_card(scored: Scored, warnings: list[str]) -> None:
    folder = scored.record.folder / "model"
    private, description = is_private(folder), json.loads((folder / DESCRIPTION).read_bytes())
    if private and KEEPS_ROWS not in description:  # format 1 did not say
        write_durably(folder / DESCRIPTION, json.dumps(description | {KEEPS_ROWS: True}, indent=1))
    write_durably(folder / "README.md", _card(scored, warnings, private))


def _card(scored: Scored, warnings: list[str], private: bool) -> str:
    assert scored.winner
    study, job = scored.record.study, scored.winner.job
    counts = study.audit.counts[MAIN]
    fitted = ("train", "validation") if study.tasks[MAIN].refits else ("train",)
    trained_on = sum(sum(counts[split].values()) for split in counts if split in fitted)
    seeds = 0 if (by_seed := scored.arms[job.arm].probabilities) is None else len(by_seed)
    takes = f"{FORMATS}, read as grey at {study.space.image_size} pixels square"
    takes += ", with a lung mask" * (job.params.get("region", "whole") != "whole")
    relation = (
        "This model was fitted on all the data, so it has no test score of its own."
        if scored.nested
        else f"That is a mean over {seeds} fit(s), and this model is the first."
    )
    facts = {
        "Classes": ", ".join(study.classes),
        "Input": f"a table with the {study.width} columns that model.json lists"
        if study.width
        else takes,
        "Pipeline": describe_params(job.params),
        "Chosen": f"on validation data; trial {job.number} of arm {job.arm}",
        "Trained on": f"{trained_on} {study.noun}; data fingerprint {study.fingerprint[:16]}",
        "Performance": f"{performance(scored)} {relation}",
    }
    if any(is_import_path(job.params.get(role)) for role in ROLES):
        warnings = [*warnings, "This model has a plug-in, so loading it runs that code."]
    lines = [
        "# Model card",
        "",
        "For research only. This is not a diagnostic device.",
        "",
        *([f"**{PRIVATE}**", ""] if private else []),
        *(f"- **{name}:** {markdown_text(text)}" for name, text in facts.items()),
        "",
        "To apply it: `python -m bench.predict THIS_FOLDER DATA --out predictions.csv`",
        "",
        "## Cautions",
        "",
        *(f"- {markdown_text(warning)}" for warning in warnings),
        "- Scores may be lower on data from another source.",
        "",
    ]
    return "\n".join(lines)
