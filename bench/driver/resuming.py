"""Finding a study's folder, and checking that what it holds is the same study."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bench.record.arrays import Arrays, DamagedArrays
from bench.record.entries import Regrouping
from bench.record.folder import ARRAYS, Record
from bench.record.formats import space_from_1
from bench.study.description import Study
from bench.study.options import Options, Protocol, flag
from bench.study.splits import Splits, splits_table
from bench.study.splitting import TEST_SIZE, make_splits
from search_spaces import Space, built_in_spaces
from wtban.data.audit import audit
from wtban.data.dataset import Dataset
from wtban.errors import InputError, listed
from wtban.formats import from_format_1
from wtban.seeds import digest

MAY_CHANGE = {"trials", "trial_hours"}  # of a space


def default_folder(options: Options, study: Study) -> Path:
    data = options.data and options.data.resolve()
    stem = data.name.partition(".")[0] if data else "phantoms"
    name = f"{stem}-{Path(options.replay or options.space).stem}"
    # Defaults are left out, so that a later release's new option keeps the folder's name.
    identity = {
        "protocol": study.protocol.model_dump(exclude_defaults=True),
        "space": study.space.model_dump(exclude=MAY_CHANGE, exclude_defaults=True),
        "arms": study.arms,
        "replay": [job.model_dump(exclude_defaults=True) for job in study.replay or []],
    }
    start = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
    folder = Path("studies") / f"{start}-{digest(str(data), identity)[:6]}"
    # An earlier release may have named it after a built-in space that has changed since.
    for other in () if folder.exists() else sorted(folder.parent.glob(f"{start}-??????")):
        with suppress(InputError):
            if (old := Record(other).study).began_in_format and not _changes(old, study, options):
                return other
    return folder


def resume(record: Record, asked: Study, options: Options, data: Dataset) -> Splits:
    """The stored study's own splits. `data` gets that study's groups in place of today's."""
    if changes := _changes(record.study, asked, options):
        raise _another_study(record, changes)
    todays_groups, stored = data.groups, record.study
    may_fold = not stored.replay and stored.began_in_format != 1
    try:
        data.groups = record.arrays.groups
    except DamagedArrays:
        _restore_arrays(record, data, make_splits(data, options, stored.space, may_fold))
    splits = make_splits(data, options, stored.space, may_fold)
    if not record.arrays.splits_like(Arrays.of(data, splits)):
        raise _another_study(record, ["the given splits or the subgroups differ"])
    regrouping = _regrouping(data.groups, todays_groups, splits)
    if options.dry_run:  # which leaves the record as it is
        record.regrouping = regrouping
        return splits
    record.upgrade()
    if regrouping != record.regrouping:
        record.append(regrouping)
    return splits


def _changes(old: Study, new: Study, options: Options) -> list[str]:
    if old.began_in_format == 1:
        new = _as_in_format_1(new, old, options.space in built_in_spaces())
    changes = [
        f"{flag(name)} was {before} and is now {after}"
        for name in Protocol.model_fields
        if (before := getattr(old.protocol, name)) != (after := getattr(new.protocol, name))
    ]
    was, now = _space_by_name(old), _space_by_name(new)
    if old.replay != new.replay:
        changes.append("the --replay trials differ")
    elif bool(old.scaled_down) != bool(new.scaled_down) and was != now:
        changes.append(
            f"its size differs, which --{'no-' * bool(old.scaled_down)}full-size would keep"
        )
    elif differing := [name for name in was | now if was.get(name) != now.get(name)]:
        changes.append(f"the search space differs in {listed(differing)}")
    # Phantoms follow from the protocol, and their last bit varies with the CPU.
    if old.fingerprint != new.fingerprint and not (old.synthetic and new.synthetic):
        changes.append(f"its {old.noun}, labels or masks differ from those that are read now")
        if old.began_in_format:
            changes[-1] += " (if the files are unchanged, see CHANGELOG.md for what was misread)"
        if aside := [name for name in new.audit.set_aside if name not in old.audit.set_aside]:
            changes.append(
                f"today's reading sets aside {listed(aside)}, which could inflate scores"
            )
    return changes


def _as_in_format_1(new: Study, old: Study, is_built_in: bool) -> Study:
    """What the same command meant then. A built-in space has been revised, and the old one holds
    if the options that shape it are the same."""
    space = Space.as_stored(space_from_1(new.space.model_dump()))
    if (
        is_built_in
        and set(old.space.arms) <= set(space.arms)
        and all(old.space.values(name) == space.values(name) for name in ("backbone", "region"))
    ):
        space = old.space
    protocol = new.protocol.model_copy(update={"test_size": new.protocol.test_size or TEST_SIZE})
    jobs = [
        job.model_copy(update={"params": from_format_1(job.params)}) for job in new.replay or []
    ]
    return new.model_copy(update={"space": space, "protocol": protocol, "replay": jobs or None})


def _space_by_name(study: Study) -> dict[str, object]:
    fields = study.space.model_dump(exclude=MAY_CHANGE | {"arms", "parameters"})
    arms = study.space.arms.items()
    own = {f"{arm}'s {name}": domain for arm, some in arms for name, domain in some.items()}
    # The arms' order numbers the trials.
    return fields | {"its arms": study.arms} | study.space.parameters | own


def _another_study(record: Record, changes: list[str]) -> InputError:
    return InputError(
        f"{record.folder} holds another study: {'; '.join(changes)}. "
        "Undo that to go on with it, or give a new --out."
    )


def _regrouping(stored: np.ndarray, today: np.ndarray, splits: Splits) -> Regrouping:
    groups, size = stored.max() + 1, stored.max() + today.max() + 2
    links = coo_array((np.ones(len(stored)), (stored, groups + today)), (size, size))
    left, _ = connected_components(links, directed=False)
    exposed = [s.test[np.isin(today[s.test], today[s.development])] for s in splits.values()]
    return Regrouping(joined=groups - left, exposed=len(np.unique(np.concatenate(exposed))))


def _restore_arrays(record: Record, data: Dataset, splits: Splits) -> None:
    """Only if today's splits are the study's own: others would test on what it has seen."""
    table, stored = splits_table(data, splits), record.study.audit
    now = audit(data, table)
    same = (now.counts, now.groups) == (stored.counts, stored.groups)
    with suppress(OSError, ValueError):
        sides = pd.read_csv(record.folder / "splits.csv", usecols=["split"])["split"].tolist()
        same &= sides == table["split"].tolist()[: len(sides)]
    if not same:
        raise InputError(
            f"{record.folder / ARRAYS} is damaged, and today's reading of the data gives other "
            "splits. Restore it from a backup, or give a new --out."
        )
    Arrays.of(data, splits).save(record.folder / ARRAYS)
