"""How to read a data set."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from wtban.errors import InputError
from wtban.seeds import digest


def option(default: object, metavar: str, help: str, **bounds: Any) -> Any:
    """A field that is a command's option too. A flag has no `metavar`."""
    return Field(default, title=metavar, description=help, **bounds)


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


WithCommas = BeforeValidator(_split_commas)
Names = Annotated[list[str] | None, WithCommas]
REPEATABLE = "repeatable"  # in a field's annotation: its option may be given several times


def _conditions(value: object) -> object:
    texts = [value] if isinstance(value, str) else value
    if isinstance(texts, list | tuple) and not all("=" in str(text).strip()[1:] for text in texts):
        raise ValueError("should be COLUMN=VALUE, as in view=PA")
    return texts or None


Conditions = Annotated[list[str] | None, BeforeValidator(_conditions), REPEATABLE]


class DataOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)
    classes: Names = option(None, "A,B", "Use only these classes.")
    per_class: int | None = option(None, "N", "Use this many samples of each class.", ge=1)
    seed: int = option(0, "N", "Every split, suggestion and weight derives from it.", ge=0)
    finding: str | None = option(None, "NAME", "Study this finding against the rest.")
    where: Conditions = option(None, "COLUMN=VALUE", "Use only such rows. It may repeat.")
    images: Path | None = option(None, "DIR", "Where a manifest's images are. Default: its folder.")
    skip_missing: bool = option(False, "", "Go on with those of a manifest's images that exist.")
    pattern: str | None = option(None, "TEXT", "Read paths, as in '{patient}_{label}_*'.")
    target: str | None = option(None, "COLUMN", "The labels. Default: label, target or the like.")
    id: str | None = option(None, "COLUMN", "A table's IDs. Default: id or the like.")
    image_column: str | None = option(None, "COLUMN", "Default: the one that names files.")
    mask_column: str | None = option(None, "COLUMN", "Default: mask or the like.")
    patient_column: str | None = option(None, "COLUMN", "Default: found by name or by its values.")
    split_column: str | None = option(None, "COLUMN", "Default: split.")
    by: Names = option(None, "COLUMN,...", "Break the test scores down by these columns.")
    hold_out: str | None = option(
        None, "COLUMN", "Test on each of its values in turn, such as sites."
    )

    @property
    def column_options(self) -> dict[str, str]:
        names = {"target", "id", "image_column", "mask_column", "patient_column", "finding"}
        return self.model_dump(include=names, exclude_none=True)

    @property
    def conditions(self) -> list[tuple[str, str]]:
        """Each column of `where`, with its value."""
        parts = (text.partition("=") for text in self.where or [])
        return [(column.strip(), value.strip()) for column, _, value in parts]

    @property
    def in_place_of_private(self) -> dict[str, Any]:
        """What a study stores of the fields that may hold a path or an ID. The images may move,
        and a short digest tells one condition from another. It covers all of a column's values,
        since that of a single ID could be read back by trying every ID."""
        values: dict[str, set[str]] = {}
        for column, value in self.conditions:
            values.setdefault(column.lower(), set()).add(value.lower())
        digests = [f"{column}=#{digest(sorted(some))[:4]}" for column, some in values.items()]
        return {"images": None, "where": sorted(digests) or None}

    @property
    def subgroups(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.hold_out, *(self.by or [])])))


def refuse_options(options: DataOptions, names: list[str], what: str) -> None:
    if given := [name for name in names if getattr(options, name)]:
        raise InputError(f"--{given[0].replace('_', '-')} has no use with {what}.")
