import json

import numpy as np
import pytest

from bench.report import rebuild
from bench.results.summary import summarise, write_card
from bench.tracking import Tracker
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
    write_card(summarise(record))
    assert json.loads(file.read_text())["keeps_training_rows"] == private
    assert ("keeps training rows" in file.with_name("README.md").read_text()) == private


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
