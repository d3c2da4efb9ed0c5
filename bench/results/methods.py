"""How the data was cut, in plain sentences."""

import pandas as pd

from bench.study.description import Study
from bench.study.splitting import LEAST_GIVEN_VALIDATION
from wtban.errors import listed


def describe_splits(study: Study) -> list[str]:
    audit, protocol, found = study.audit, study.protocol, []
    test_sets = study.test_sets
    if protocol.hold_out:
        found.append(
            f"Each of the {test_sets} values of {protocol.hold_out} is the test set in turn."
        )
    elif test_sets > 1:
        found.append(f"The whole search is nested in {test_sets} outer folds.")
    elif "test" in study.own_splits:
        found.append("The data's own test set is kept.")
    if test_sets > 1:
        found[-1] += " It is run once more on all the data, for the saved model."
    if (folds := min(task.folds for task in study.tasks.values())) > 1:
        found.append(f"Each trial is validated in {folds} folds.")
    sizes = sorted({task.size for task in study.tasks.values() if task.size})
    if "validation" in study.own_splits and not (folds > 1 or sizes):
        found.append(
            f"Its own validation set is kept if it has {LEAST_GIVEN_VALIDATION:.0%} of each class, "
            "and otherwise joins the training data before one is drawn."
        )
    if sizes:
        found.append(
            f"Learning curves have {listed(sizes, 30)} {study.noun} for training and validation."
        )
    if audit.exact_copies or audit.near_copies:
        found.append(
            f"{audit.exact_copies} exact and {audit.near_copies} near copies stay on the same "
            "side of each split as their originals."
        )
    return found


def describe_reading(study: Study) -> list[str]:
    """How patients were found, and which columns were set aside."""
    audit = study.audit
    if study.synthetic:
        return []
    if audit.with_patient:
        where = f" in {' and '.join(audit.patients_from)}," * bool(audit.patients_from)
        patients = (
            f"Patients were found{where} for {audit.with_patient} {study.noun}. With their copies, "
            f"the {study.noun} form {audit.groups} groups, and no group crosses a split."
        )
    else:
        option = "--patient-column" if study.width else "--pattern or a manifest's patient column"
        patients = (
            f"No patients were found, so different {study.noun} are taken to be of different "
            f"people. If that is not so, name the patients with {option}."
        )
    return [
        patients,
        *(f"The column {name} is set aside: {why}." for name, why in audit.set_aside.items()),
    ]


def counts_table(study: Study) -> pd.DataFrame:
    rows = [
        [task, split, *(counts[split].get(name, 0) for name in study.classes)]
        for task, counts in study.audit.counts.items()
        for split in ("train", "validation", "test")
        if split in counts
    ]
    # A space marks a heading as the user's own text.
    return pd.DataFrame(rows, columns=["task", "split", *(f"{name} " for name in study.classes)])
