"""What a study may say."""

import math
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from hetsim.errors import InputError
from hetsim.schema import Model, Name, Names, Time

Settings = dict[Name, Any]
Values = Annotated[
    list[Any],
    BeforeValidator(
        lambda v: (
            v.tolist()
            if hasattr(v, "tolist")
            else list(v)
            if isinstance(v, list | tuple | range)
            else [v]
        )
    ),
    Field(min_length=1),
]
Bound = Annotated[Decimal, Field(ge=0, lt=1e30)]


class Seek(Model):
    """The least of `from`, `from + step`, ... `to` at which the makespan is met."""

    path: Name
    value: str = "{}"
    low: Bound = Field(alias="from")
    high: Bound = Field(alias="to")
    step: Annotated[Decimal, Field(gt=1e-30, lt=1e30)] = Decimal(1)
    makespan: Time

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if "{}" not in self.value:
            raise InputError("the value has no place for the number", 'Write it like "8x{}Gbps".')
        if not 0 <= self.high - self.low <= self.step * 10**15:
            raise InputError("`to` is below `from`, or too many steps above it", "Change them.")
        return self

    @property
    def candidates(self) -> int:
        return math.ceil((self.high - self.low) / self.step) + 1

    def nth(self, position: int) -> str:
        return self.value.replace("{}", f"{min(self.low + position * self.step, self.high):f}")


class Upgrades(Model):
    links: Annotated[int, Field(ge=0, le=100_000)] = 5


class StudySpec(Model):
    scenario: Any
    set: Settings = Field(default_factory=dict)
    points: Annotated[list[Settings], Field(min_length=1)] = Field(default=[{}])
    vary: dict[Name, Values] = Field(default_factory=dict)
    seeds: Annotated[int, Field(ge=1, le=100_000)] | None = None
    baseline: Settings | None = None
    durations: Names = ()
    seek: Seek | None = None
    upgrades: Upgrades | None = None

    @model_validator(mode="after")
    def _asks_one_question(self) -> Self:
        if self.upgrades and (self.vary or self.points != [{}] or self.seek or self.baseline):
            raise InputError(
                "upgrades make their own points", "Remove vary, points, seek and baseline."
            )
        fixed = [*self.set, *self.vary, *{path for point in self.points for path in point}]
        fixed += [self.seek.path] if self.seek else []
        if twice := [path for path in fixed if fixed.count(path) > 1]:
            raise InputError(f"{twice[0]} is set in two places", "Keep one.")
        return self
