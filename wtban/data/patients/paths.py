"""Patients in the names of folders and files."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import median

from wtban.data.entries import SPLITS, Entry, folded
from wtban.data.patients.namings import (
    FEW_SAMPLES,
    OTHER_THINGS,
    Naming,
    are_many,
    assign,
    collapse,
)

FOLDERS, FILE_NAMES = "folders", "file names"
RARE = 0.01  # a smaller share of repeats is an accident
MOST_WORDS = 8  # of a file name

EXTENSION = re.compile(r"(\.nii)?\.[a-z][a-z\d]{1,4}$")
_SHORT_ENDING = r"(?=([a-z]+\d{0,2})?(?![^\W_]))"  # as in 12l or 12v2; a hash goes on for longer
_NUMBER = rf"([ _-]?(id|no))?([ _#-]?[a-z]?\d+{_SHORT_ENDING}|[ _-][a-z]*\d[a-z\d]*)"
SURE = re.compile(
    rf"(?<![a-z])(patient|person|subject|subj|sub(?=-)|participant|pat|pid|mrn)(?!s\d){_NUMBER}"
)
LIKELY = re.compile(rf"(?<![^\W_])(case|pt|sub|p)(?![a-z]\d){_NUMBER}")
WORD = re.compile(rf"[\da-f]{{8,}}(?![^\W_])|[a-z]*\d+{_SHORT_ENDING}|[^\W_]+")
# These differ between one patient's files, and may come before the ID.
VISIT = re.compile(
    r"(?<![^\W_])((19|20)\d\d[._-][01]\d[._-][0-3]\d|left|right|pa|ap|lat|lateral|frontal)[ _-]"
)
# So may these, unless they are the ID. Names are read with them and without.
STAGE = re.compile(
    r"(?<![^\W_])(pre|post|baseline|follow[ _-]?up[ _-]?\d?"
    r"|(visit|ses|session|day|week|month|tp|timepoint)[ _-]?\d{1,3})[ _-]"
)
DATE = re.compile(r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[ _-](?=[a-z]*0*[1-9]\d\d)")
PLACE = re.compile(rf"{OTHER_THINGS.pattern}[ _-]?\d*$")
CONTAINER = re.compile(r"(image|img|png|jpe?g|dicom|dcm|file|data)s?[ _-]?\d*|\.*")


def name_patients(entries: Sequence[Entry], others: Sequence[Naming] = ()) -> None:
    """Give entries that lack one a patient, from their paths or from `others`."""
    if not all(entry.patient for entry in entries):
        paths, labels = [e.sample for e in entries], [e.label for e in entries]
        assign(entries, [*others, *in_paths(paths, labels)])


def in_paths(paths: Sequence[str], labels: Sequence[str]) -> list[Naming]:
    """An ID is the name's own text in lower case, so it is the same in any other folder."""
    split = cache(lambda folder: [folded(name) for name in folder.split("/")])
    parts = [path.replace("\\", "/").rpartition("/") for path in paths]
    folders = [split(folder) for folder, _, _ in parts]
    stems = [EXTENSION.sub("", name.lower()) for _, _, name in parts]
    sure = _called_patients(SURE, folders, stems, labels)
    if any(all(naming.ids) for naming in sure):  # no guess could add to it
        return sure
    likely, own = _called_patients(LIKELY, folders, stems, labels), _own_folders(folders, labels)
    # Until labels are known, folders stand in for the classes.
    places, visit = [folder for folder, _, _ in parts], cache(_visit)
    # visit1/7.png is read as visit1_7.png, unless a patient's folder numbers its own files.
    stems = [s if has else visit(at) + s for s, at, has in zip(stems, places, own, strict=True)]
    bare = [STAGE.sub("", stem) for stem in stems]
    if all(DATE.match(stem) for stem in bare if stem[:8].isdigit()):
        bare = [DATE.sub("", stem) for stem in bare]
    readings = [stems] if bare == stems else [stems, bare]
    starts = (Naming(FILE_NAMES, _shared_starts(stems, some, labels, places)) for some in readings)
    return [*sure, *likely, Naming(FOLDERS, own), *starts]


def without_visit(name: str) -> str:
    return VISIT.sub("", DATE.sub("", STAGE.sub("", name)))


def _visit(folder: str) -> str:
    names = (f"{folded(name)}_" for name in folder.split("/"))
    return "".join(name for name in names if VISIT.fullmatch(name) or STAGE.fullmatch(name))


def _called_patients(
    words: re.Pattern[str], folders: list[list[str]], stems: list[str], labels: Sequence[str]
) -> list[Naming]:
    """Such as person12 or sub-01. The innermost counts, as p10/ may only shelve p10000032/."""

    def find(name: str) -> str:
        return found[0] if (found := words.search(name)) else ""

    in_folder = cache(find)
    namings = []
    for source, ids in (
        (FOLDERS, [next(filter(None, map(in_folder, names[::-1])), "") for names in folders]),
        (FILE_NAMES, list(map(find, stems))),
    ):
        # One or two among many files name the project or the class.
        is_doubtful = words is LIKELY or (len(set(ids) - {""}) < 3 and len(ids) > 2 * FEW_SAMPLES)
        if not (is_doubtful and collapse(ids, labels)):
            namings.append(Naming(source, ids, words is SURE))
    return namings


def _own_folders(folders: list[list[str]], labels: Sequence[str]) -> list[str]:
    """The outermost level of folders that are many and small."""
    classes, ids = Counter(labels), [""] * len(folders)
    known = {*SPLITS, *map(folded, classes)}

    @cache
    def may_be_patient(name: str) -> bool:
        return not (name in known or CONTAINER.fullmatch(name) or OTHER_THINGS.match(name))

    levels = [list(filter(may_be_patient, names)) for names in folders]
    for depth in range(max(map(len, levels), default=0)):
        rows = [row for row, names in enumerate(levels) if len(names) > depth and not ids[row]]
        names = [levels[row][depth] for row in rows]
        if len(set(names)) < len(names) and are_many(names, [labels[r] for r in rows], classes):
            for row, name in zip(rows, names, strict=True):
                ids[row] = name
    return ids


def _shared_starts(
    stems: list[str], texts: list[str], labels: Sequence[str], folders: list[str]
) -> list[str]:
    """The shortest start, in whole words, that makes many small groups among names of one form:
    im-0115 in im-0115-0002. Names must share it within a class, or it is a running number.
    `texts` are the stems, less what is to be passed over."""
    classes, ids = Counter(labels), [""] * len(stems)
    texts = [VISIT.sub("", text) for text in texts]
    pending = [dict.fromkeys(range(len(stems)), 0)]  # per form, where each name's start ends
    for _ in range(MOST_WORDS):
        forms: dict[tuple, dict[int, int]] = defaultdict(dict)
        for number, ends in enumerate(pending):
            for row, end in ends.items():
                if word := WORD.search(texts[row], end):
                    forms[number, word[0].isalpha()][row] = word.end()
        pending = []
        for ends in forms.values():
            starts = [texts[row][:end] for row, end in ends.items()]
            pairs = list(zip(ends, starts, strict=True))
            names = {(start, labels[row] or folders[row], stems[row]) for row, start in pairs}
            sizes = Counter(name[:2] for name in names)
            if len(names) - len(sizes) <= RARE * len(names):
                continue  # longer starts are shared even less
            shared = {start for (start, _), size in sizes.items() if size > 1}
            is_place = sum(bool(PLACE.search(start)) for start in shared) > len(shared) / 2
            if is_place or not are_many(starts, [labels[row] for row in ends], classes):
                pending.append(ends)
                continue
            prefixes = _prefixes(starts)
            pending.append({row: ends[row] for row, start in pairs if start in prefixes})
            for row, start in pairs:
                if start not in prefixes and (start in shared or start != stems[row]):
                    ids[row] = start
    return ids


def _prefixes(starts: list[str]) -> set[str]:
    """Those that are far commoner than the rest and unlike them, as normal2 is among person12."""
    sizes = Counter(starts)
    shapes = {start: re.sub(r"\d+", "0", start) for start in sizes}
    alike, large = Counter(shapes.values()), max(8, 4 * median(sizes.values()), len(starts) / 50)
    return {start for start, size in sizes.items() if size > large and alike[shapes[start]] < 3}
