"""How the data was cut, in plain sentences."""

from bench.cutting import LEAST_GIVEN_VALIDATION
from bench.record import Plan
from bench.tasks import MAIN
from wtban.errors import listed


def describe_splits(plan: Plan) -> list[str]:
    audit, protocol, found = plan.audit, plan.protocol, []
    test_sets = len({task.test_set for task in plan.tasks.values()} - {MAIN})
    if protocol.hold_out:
        found.append(
            f"Each of the {test_sets} values of {protocol.hold_out} is the test set in turn."
        )
    elif test_sets:
        found.append(f"The whole search is nested in {test_sets} outer folds.")
    elif "test" in plan.own_splits:
        found.append("The data's own test set is kept.")
    if test_sets:
        found[-1] += " It is run once more on all the data, for the saved model."
    sizes = sorted({task.size for task in plan.tasks.values() if task.size})
    if "validation" in plan.own_splits and not (protocol.folds or sizes):
        found.append(
            f"Its own validation set is kept if it has {LEAST_GIVEN_VALIDATION:.0%} of each class, "
            "and otherwise joins the training data before one is drawn."
        )
    if sizes:
        found.append(
            f"Learning curves have {listed(sizes, 30)} {plan.noun} for training and validation."
        )
    if audit.with_patient and not plan.width:
        found.append(
            f"The patient is known for {audit.with_patient} images. There are {audit.groups} "
            "groups, and none crosses a split."
        )
    if audit.exact_copies or audit.near_copies:
        found.append(
            f"{audit.exact_copies} exact and {audit.near_copies} near copies stay on the same "
            "side of each split as their originals."
        )
    return found
