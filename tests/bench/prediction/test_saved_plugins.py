import json
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bench.results.card import write_model_card
from bench.results.summary import rebuild, summarise
from bench.tracking.tracker import MODEL_NEEDS, Tracker
from tests.studies import runs_in
from wtban import load_model
from wtban.saving import is_private


def test_a_plug_in_with_sparse_output_predicts_as_in_the_study(study, space, visits):
    space["parameters"] |= {"scaler": "sklearn.preprocessing.KBinsDiscretizer"}
    record = study(frame := visits())
    expected = summarise(record).tables["test_predictions"].query("arm == 'top_k'")
    predicted = load_model(record.folder).predict(
        frame.sort_values("label", kind="stable").iloc[expected["number"]]
    )
    np.testing.assert_array_equal(predicted["p_1"], expected["p_1"])


@pytest.mark.parametrize(
    ("model", "stored_format", "private"),
    [
        ({"model": "svm", "svm_c": 1}, 2, True),
        ({"model": "svm", "svm_c": 1}, 1, True),
        ({"model": "sklearn.neighbors.KNeighborsClassifier"}, 2, True),
        ({"model": "sklearn.naive_bayes.GaussianNB"}, 2, False),
    ],
)
def test_a_model_that_keeps_rows_says_so(study, space, visits, model, stored_format, private):
    space["parameters"] |= model
    record = study(visits())
    file = record.folder / "model" / "model.json"
    if stored_format == 1:
        description = json.loads(file.read_text())
        del description["keeps_training_rows"]
        file.write_text(json.dumps(description | {"format": 1}))
    assert is_private(file.parent) == private
    write_model_card(summarise(record).scored, [])
    assert json.loads(file.read_text())["keeps_training_rows"] == private
    assert ("keeps training rows" in file.with_name("README.md").read_text()) == private


@pytest.mark.long
def test_the_mlflow_models_requirements_are_enough_to_import_every_step():
    needed, allowed = MODEL_NEEDS.split(), {"wtban"}
    while needed:
        if (name := canonicalize_name(needed.pop())) not in allowed:
            allowed.add(name)
            wanted = map(Requirement, metadata.requires(name) or [])
            needed += [r.name for r in wanted if not r.marker or r.marker.evaluate({"extra": ""})]
    owners = metadata.packages_distributions().items()
    absent = [
        module for module, names in owners if allowed.isdisjoint(map(canonicalize_name, names))
    ]
    script = (
        "import pkgutil, sys; sys.modules.update(dict.fromkeys(sys.argv[1:]));"
        "import wtban.saving, wtban.data.dicom; from wtban.registry import STEPS;"
        "[pkgutil.resolve_name(step.estimator) for step in STEPS]"
    )
    subprocess.run([sys.executable, "-c", script, *absent], check=True)


@pytest.mark.long
def test_a_private_model_is_not_logged_and_an_earlier_upload_is_removed(
    study, space, visits, tmp_path
):
    space["parameters"] |= {"model": "svm", "svm_c": 1}
    record, uri = study(visits()), f"sqlite:///{tmp_path}/mlflow.db"
    assert Tracker(uri, record).finish(None) is None
    client, parent, _ = runs_in(tmp_path)
    client.log_artifacts(parent.info.run_id, str(record.folder / "model"), "model")
    assert list((tmp_path / "mlruns").rglob("model.npz"))
    assert Tracker(uri, record).finish(rebuild(record)) is None
    assert [a.path for a in client.list_artifacts(parent.info.run_id)] == ["report.html", "tables"]
    assert not list((tmp_path / "mlruns").rglob("*.npz"))
