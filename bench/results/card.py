"""The saved model's card."""

from bench.export import markdown_text
from bench.results.scored import Scored
from bench.results.verdict import describe_params, performance
from bench.tasks import MAIN


def model_card(scored: Scored, warnings: list[str]) -> str:
    assert scored.winner
    plan, job, arrays = scored.record.plan, scored.winner.job, scored.record.arrays
    trained_on = len(arrays["labels"]) - len(arrays[f"test_{MAIN}"])
    seeds = plan.space.refit_seeds
    facts = {
        "Classes": ", ".join(plan.classes),
        "Input": f"PNG or JPEG, read as grey at {plan.space.image_size} pixels square",
        "Pipeline": describe_params(job.params),
        "Chosen": f"on validation data; trial {job.number} of arm {job.arm}",
        "Trained on": f"{trained_on} images; data fingerprint {plan.fingerprint[:16]}",
        "Performance": f"{performance(scored)} That is a mean over {seeds} seed(s), and this "
        "model has the first.",
    }
    lines = [
        "# Model card",
        "",
        "For research only. This is not a diagnostic device.",
        "",
        *(f"- **{name}:** {markdown_text(text)}" for name, text in facts.items()),
        "",
        "To apply it: `python -m bench.predict THIS_FOLDER IMAGES --out predictions.csv`",
        "",
        "## Cautions",
        "",
        *(f"- {markdown_text(warning)}" for warning in warnings),
        "- Scores may be lower on images from another source.",
        "",
    ]
    return "\n".join(lines)
