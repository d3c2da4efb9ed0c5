"""Estimating a trial's seconds by running a small one, and then larger ones."""

from collections.abc import Callable, Iterator

from bench.record.entries import STAGES
from wtban.steps import Params

ENOUGH_S = 1.5
GROWTH = 4

# Runs the trial on so many training rows with these parameters, and gives seconds by stage.
Run = Callable[[int, Params], dict[str, float]]


def extrapolate(run: Run, params: Params, fewest_rows: int, all_rows: int) -> dict[str, float]:
    """Each stage's time is taken to be a straight line in its work."""
    all_epochs = int(params.get("epochs") or 1)
    timed: list[tuple[int, int, dict[str, float]]] = []
    for rows, epochs in _sizes(min(fewest_rows, all_rows), all_rows, all_epochs):
        smaller = params | {"epochs": epochs} if "epochs" in params else params
        if not timed:
            run(rows, smaller)  # tracing
        timed.append((rows, epochs, seconds := run(rows, smaller)))
        if len(timed) > 1 and sum(seconds.values()) > ENOUGH_S:
            break
    expected = {}
    for stage in STAGES:
        points = [*timed, (all_rows, all_epochs, {})]
        work = [rows * (epochs if stage == "train" else 1) for rows, epochs, _ in points]
        times = [seconds.get(stage, 0.0) for _, _, seconds in timed]
        expected[stage] = times[-1]
        if work[-1] > work[-2]:
            slope = max(0, times[-1] - times[-2]) / (work[-2] - work[-3])
            expected[stage] += slope * (work[-1] - work[-2])
    return expected


def _sizes(rows: int, all_rows: int, all_epochs: int) -> Iterator[tuple[int, int]]:
    yield rows, (epochs := 1)
    while rows < all_rows:
        yield (rows := min(all_rows, rows * GROWTH)), epochs
    while epochs < all_epochs:
        yield rows, (epochs := min(all_epochs, epochs * GROWTH))
