"""How to read a data set."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def option(default: object, metavar: str, help: str, **bounds: Any) -> Any:
    """A field that is a command's option too. A flag has no `metavar`."""
    return Field(default, title=metavar, description=help, **bounds)


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


WithCommas = BeforeValidator(_split_commas)
Names = Annotated[list[str] | None, WithCommas]


class DataOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)
    classes: Names = option(None, "A,B", "Use only these classes.")
    per_class: int | None = option(None, "N", "Use this many samples of each class.", ge=1)
    seed: int = option(0, "N", "Every split, suggestion and weight derives from it.", ge=0)
    pattern: str | None = option(None, "TEXT", "Read paths, as in '{patient}_{label}_*'.")
    target: str | None = option(None, "COLUMN", "The labels. Default: label, target or the like.")
    id: str | None = option(None, "COLUMN", "A table's IDs. Default: id or the like.")
    image_column: str | None = option(None, "COLUMN", "Default: image or the like.")
    mask_column: str | None = option(None, "COLUMN", "Default: mask or the like.")
    patient_column: str | None = option(None, "COLUMN", "Default: found by name or by its values.")
    split_column: str | None = option(None, "COLUMN", "Default: split.")
    by: Names = option(None, "COLUMN,...", "Break the test scores down by these columns.")
    hold_out: str | None = option(
        None, "COLUMN", "Test on each of its values in turn, such as sites."
    )

    @property
    def column_options(self) -> dict[str, str]:
        names = {"target", "id", "image_column", "mask_column", "patient_column"}
        return self.model_dump(include=names, exclude_none=True)

    @property
    def subgroups(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.hold_out, *(self.by or [])])))
