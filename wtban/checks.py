"""Checking an estimator's settings against its constructor's annotations."""

from functools import cache
from typing import Annotated, Any, get_type_hints

import numpy as np
from annotated_types import Ge, Gt, Le, Lt
from pydantic import TypeAdapter, ValidationError
from sklearn.base import BaseEstimator

from wtban.errors import first_problem

Count = Annotated[int, Ge(1)]
Probability = Annotated[float, Ge(0), Le(1)]
Dropout = Annotated[float, Ge(0), Lt(1)]
Positive = Annotated[float, Gt(0), Lt(np.inf)]


def check_settings(estimator: BaseEstimator) -> None:
    for name, value in estimator.get_params(deep=False).items():
        value = value.item() if isinstance(value, np.generic) else value
        try:
            read_setting(type(estimator), name, value, strict=True)
        except ValueError as error:
            raise ValueError(f"{type(estimator).__name__}: {name} {error}") from None


def read_setting(estimator: type, name: str, value: object, strict: bool = False) -> Any:
    """`value` as the type that the constructor takes. Unless strict, text is parsed."""
    try:
        return _adapter(estimator, name).validate_python(value, strict=strict)
    except ValidationError as error:
        raise ValueError(first_problem(error)[1].removesuffix(".")) from None


@cache
def _adapter(estimator: Any, name: str) -> TypeAdapter:
    return TypeAdapter(get_type_hints(estimator.__init__, include_extras=True)[name])
