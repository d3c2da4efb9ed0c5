"""How to read a data set."""

from pydantic import BaseModel, ConfigDict, Field, field_validator


class DataOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    classes: list[str] | None = None
    per_class: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0)
    pattern: str | None = None  # of file names
    # Columns of a manifest or a table, where they do not have the usual names.
    target: str | None = None
    id: str | None = None
    image_column: str | None = None
    mask_column: str | None = None
    patient_column: str | None = None
    split_column: str | None = None
    by: list[str] | None = None  # columns that break the scores down
    hold_out: str | None = None  # the column whose values are test sets in turn

    @field_validator("classes", "by", mode="before")
    @classmethod
    def _list(cls, value: object) -> object:
        return split_commas(value)

    @property
    def column_options(self) -> dict[str, str]:
        names = {"target", "id", "image_column", "mask_column", "patient_column"}
        return self.model_dump(include=names, exclude_none=True)

    @property
    def subgroups(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.hold_out, *(self.by or [])])))


def split_commas(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value
