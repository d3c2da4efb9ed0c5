"""Options → a description of the study → jobs → record → results."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.cli.command import make_console
from bench.cli.terminal import show_data, show_dry_run, show_results, show_start, warn
from bench.driver.dispatch import run_jobs
from bench.driver.resources import Backbones, allot, open_pool
from bench.driver.resuming import default_folder, resume
from bench.record.arrays import Arrays
from bench.record.folder import STUDY, Record, locked
from bench.results.export import write_csv
from bench.results.summary import Results, rebuild
from bench.search.finals import check_arms
from bench.study.description import Study, describe_study
from bench.study.options import Options, read_options
from bench.study.space import masks_wanted, shape_space, with_trials
from bench.study.splits import Splits, splits_table
from bench.study.splitting import kept_out, make_splits
from bench.tracking.uri import checked_uri
from search_spaces import built_in_spaces, load_space
from wtban.data.audit import copies_table
from wtban.data.dataset import Dataset
from wtban.data.sources import open_data
from wtban.errors import InputError


def run_study(*, quiet: bool = False, **keywords: Any) -> Results | None:
    """Do what `python -m bench.run` does. Options have the same names, with underscores;
    `--no-test` is `test=False`. Bad input raises `wtban.InputError` before any work starts.
    A dry run gives None."""
    console, options = make_console(quiet), read_options(keywords)
    checked_uri(options.tracking_uri)
    space, source = load_space(options.space), open_data(options.data, options)
    with open_pool(options) as pool:
        backbones = Backbones(console, fetch=not options.dry_run)
        space, scaled_down = shape_space(space, options, source.columns, pool.gpus > 0)
        space, replay = with_trials(space, options, bool(source.columns), backbones.name)
        allotment = allot(pool, options, space, source, backbones.files)
        with console.status(f"Reading {len(source)} samples"):
            data = source.load(space.image_size, masks_wanted(space, replay))
        splits = make_splits(data, options, space, may_fold=not replay)
        study = describe_study(options, space, data, splits, replay, scaled_down)
        folder = options.out or default_folder(options, study)
        with _naming_a_full_disk(folder), locked(folder):
            record, splits = open_record(folder, study, options, data, splits)
            show_data(console, study := record.study if record else study, data, record)
            if study.began_in_format and options.space in built_in_spaces():
                space = study.space  # with the number of trials that it had then
            if not record or options.dry_run:
                show_dry_run(console, study, options.trial_count(space.trials), allotment, folder)
                return None
            show_start(console, record, allotment, pool.notices)
            tracker = run_jobs(record, options, space, splits, data, pool, allotment, console)
            show_results(console, results := rebuild(record))
            if error := tracker.finish(results):
                warn(console, f"MLflow is behind ({error}). The same command catches it up.")
            else:
                console.print("For MLflow's leaderboard: python -m bench.ui")
    check_arms(record)
    return results


def open_record(
    folder: Path, study: Study, options: Options, data: Dataset, splits: Splits
) -> tuple[Record | None, Splits]:
    """The folder's study with its own splits, or else a new one, which a dry run does not begin."""
    record = None
    if (folder / STUDY).exists():
        splits = resume(record := Record(folder), study, options, data)
    elif not options.dry_run:
        record = Record.create(folder, study, Arrays.of(data, splits))
    write_csv(splits_table(data, splits), folder / "splits.csv")
    write_csv(copies_table(data, kept_out(data, splits)), folder / "audit_files.csv")
    return record, splits


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"The disk is full, at {error.filename or folder}. Finished trials are kept; free some "
            "space, and run the same command to go on."
        ) from None
