"""The built-in spaces as a machine without a GPU runs them, on few, small images."""

import pytest

from bench.results.summary import summarise
from search_spaces import load_space
from search_spaces.variants import sized, with_backbone, with_values
from wtban.data.phantoms import phantoms

SIDE = 32
SMALLER = {"epochs": 1, "k": 64, "input_size": SIDE, "ga_population": 4, "ga_generations": 2}


@pytest.mark.parametrize("name", ["selectors", "wtban", "radiomics", "all-selectors"])
def test_every_arm_runs_from_search_to_test_scores(
    name, simulate, space, few_trees, request, monkeypatch, tmp_path
):
    monkeypatch.setattr("bench.search.finals.RESAMPLES", 0)
    shipped, _ = sized(load_space(name), gpu=False)
    if shipped.values("backbone"):
        shipped = with_backbone(shipped, request.getfixturevalue("tiny_backbone"))
    for parameter, most in SMALLER.items():
        shipped = with_values(shipped, parameter, lambda value, most=most: min(value, most), name)
    space.clear()
    space |= shipped.model_dump() | {"image_size": SIDE, "refit_seeds": 1}
    data = phantoms(per_class=10).load(SIDE, "required")
    data.classes = ["Normal", "Lung_Opacity", "COVID", "Viral Pneumonia"]
    record = simulate(tmp_path, data, trials=len(shipped.arms), test_size=0.2)
    assert not {o.job.key: o.reason for o in record.outcomes.values() if o.status == "failed"}
    assert set(shipped.arms) <= set(summarise(record).comparison["arm"])
