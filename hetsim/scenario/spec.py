"""What a scenario may say."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from hetsim.collectives.ops import ROOTED, Op, Protocol, op_named
from hetsim.errors import InputError
from hetsim.schema import AnyCase, Flops, Model, Size, Time

_KINDS = ("transfer", "compute", "collective", "flows")
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value or ()),
]


class Transfer(Model):
    src: Name
    dst: Name
    size: Size


class Compute(Model):
    host: Name
    flops: Flops | None = None
    duration: Time | None = None

    @model_validator(mode="after")
    def _one_amount(self) -> Self:
        if (self.flops is None) == (self.duration is None):
            raise InputError("a computation has either flops or a duration", "Give one of them.")
        return self


class Collective(Model):
    op: Annotated[Op, BeforeValidator(op_named)]
    size: Size | None = None
    ranks: Names | None = None
    root: Name | None = None
    algorithm: Name | None = None
    protocol: Annotated[Protocol, AnyCase] | None = None
    expand: bool = False
    sizes: tuple[tuple[Size, ...], ...] | None = None

    @model_validator(mode="after")
    def _fits_the_op(self) -> Self:
        if self.sizes is not None and (self.op != "all_to_all" or self.size is not None):
            raise InputError("sizes stands in place of an all_to_all's size", "Remove one of them.")
        if self.size is None and self.sizes is None and self.op != "barrier":
            raise InputError("the key 'size' is missing", "Add it.")
        if self.root is not None and self.op not in ROOTED:
            raise InputError(f"{self.op} has no root", "Remove it.")
        if self.ranks == ():
            raise InputError("ranks is empty", "List some hosts, or leave the key out.")
        return self


class StepSpec(Model):
    id: Name | None = None
    at: Time = 0.0
    after: Names = ()
    transfer: Transfer | None = None
    compute: Compute | None = None
    collective: Collective | None = None
    flows: Name | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.transfer, self.compute, self.collective, self.flows).count(None) != len(
            _KINDS
        ) - 1:
            given = [kind for kind in _KINDS if getattr(self, kind) is not None]
            cause = f"the step has {' and '.join(given) or 'nothing to do'}"
            raise InputError(cause, f"Give each step one of {', '.join(_KINDS)}.")
        return self


class ScenarioSpec(Model):
    platform: Any
    calibration: Name | None = None
    steps: Annotated[list[StepSpec], Field(fail_fast=True)]
