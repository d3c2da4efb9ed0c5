"""A control or a selector is added in one place, and a stored study outlives it."""

import json

import numpy as np
import pandas as pd
import pytest

from bench.record.folder import Record
from bench.results.summary import rebuild
from bench.study.controls import CONTROLS, Control
from bench.study.options import Options
from bench.study.pipelines import with_selector
from bench.study.space import shape_space
from search_spaces import Space
from wtban import InputError, registry
from wtban.data.phantoms import phantoms
from wtban.selectors.anova import TopKAnova
from wtban.steps import Step


class FirstColumns(TopKAnova):
    def _choose(self, table):
        return np.arange(self.k)


@pytest.fixture
def space():
    shared = {"extractor": "thumbnail", "scaler": "standard", "model": "svm", "svm_c": 10}
    arms = {"top_k": {"selector": "top_k", "k": {"low": 9, "high": 20}}}
    return {"refit_seeds": 1, "trials": 1, "parameters": shared, "arms": arms}


@pytest.fixture
def data():
    return phantoms(per_class=10).load(16)


def test_a_control_is_one_entry(simulate, space, data, tmp_path, monkeypatch):
    def pipeline(study, best):
        return [with_selector(best[0].params, "top_k", k=1)]

    monkeypatch.setitem(CONTROLS, "one_feature", Control("The best feature alone.", pipeline))
    results = rebuild(simulate(tmp_path, data))
    assert results.comparison.set_index("arm")["n_features"]["one_feature"] == 1
    assert "one_feature" in set(results.tables["pairs"]["second"])
    assert "The best feature alone." in (tmp_path / "report.html").read_text()
    space["arms"]["one_feature"] = space["arms"]["top_k"]
    with pytest.raises(InputError, match="one_feature is the name of a control"):
        shape_space(Space.model_validate(space), Options(trials=2), None, False)


def test_a_selector_is_one_entry_and_its_study_opens_without_it(
    simulate, space, data, tmp_path, monkeypatch
):
    space["arms"] = {"first": space["arms"]["top_k"] | {"selector": "first"}}
    with monkeypatch.context() as patch:
        patch.setattr("wtban.selectors.anova.FirstColumns", FirstColumns, raising=False)
        step = Step("selector", "first", "wtban.selectors.anova:FirstColumns", {"k": "k"})
        patch.setattr(registry, "STEPS", [*registry.STEPS, step])
        before = rebuild(simulate(tmp_path, data))
    [finalist] = before.scored.of_kind("finalist")
    assert finalist.selected == list(range(before.trials["k"][0]))

    stored = json.loads((tmp_path / "study.json").read_text())
    stored["space"]["refit_seeds"], stored["protocol"]["lag"] = 1000, 0  # beyond today's bounds
    (tmp_path / "study.json").write_text(json.dumps(stored))
    after = rebuild(Record(tmp_path))
    for name in "trials", "comparison":
        pd.testing.assert_frame_equal(after.tables[name], before.tables[name])
