"""Tables as people read them. The terminal, the report, Markdown and LaTeX all use this."""

import pandas as pd

HEADINGS = {
    "n_features": "Features",
    "train_accuracy": "Train acc.",
    "test_accuracy": "Test acc.",
    "test_balanced_accuracy": "Test balanced acc.",
    "test_auc": "AUC",
    "ci_low": "95% interval",
    "p_holm": "p (Holm)",
    "k": "k",
    "f1": "F1",
    "auc": "AUC",
    "df": "df",
    "p_value": "p",
    "p_bonferroni": "p (Bonferroni)",
    "p_nemenyi": "p (Nemenyi)",
    "difference": "Difference (points)",
    "difference_low": "Its 95% interval",
    "f": "F",
    "features_s": "Extract (s)",
    "features_cpu_s": "Extract CPU (s)",
}
INTERVALS = {"ci_low": "ci_high", "difference_low": "difference_high"}
SIGNED = "difference", "effect"
DECIMALS = {"test_auc": 3, "stability": 2, "cost_ratio": 2, "threshold": 3, "auc": 3}
DECIMALS |= {"f": 1, "h": 1, "u": 1, "mean_rank": 2, "rank_difference": 2}


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Text cells under plain headings. Floats are percentages except in named columns."""
    columns = {}
    for name, column in table.items():
        if name in INTERVALS.values() or (name == "task" and column.nunique() == 1):
            continue
        if name in INTERVALS:
            before = table.columns[table.columns.get_loc(name) - 1]
            form = "{:+.1f} to {:+.1f}" if before in SIGNED else "{:.1f}–{:.1f}"
            cells = [
                form.format(*ends) for ends in table[[name, INTERVALS[name]]].to_numpy(float) * 100
            ]
        elif name == "value" and "parameter" in table:  # a setting, not a score
            cells = list(map(shown, column))
        else:
            cells = [_cell(name, value) for value in column.astype(object)]
        columns[heading(name)] = pd.Series(cells, column.index, str).mask(column.isna(), "")
    return pd.DataFrame(columns)


def heading(name: str) -> str:
    if " " in name:  # it holds the user's own text
        return name
    words = name.removesuffix("_s").replace("_", " ").capitalize().replace("cpu", "CPU")
    return HEADINGS.get(name, words + " (s)" * name.endswith("_s"))


def _cell(name: str, value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if name.endswith("_s"):
        return f"{value:.2f}" if value < 10 else f"{value:.1f}"
    if name.startswith("p_"):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if name in SIGNED:
        return f"{value * 100:+.1f}"
    return f"{value:.{DECIMALS[name]}f}" if name in DECIMALS else f"{value:.1%}"


def shown(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 10 else 0}f} times"
