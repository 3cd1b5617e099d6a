"""Field types and error messages shared by everything that pydantic validates."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationError

from hetsim import units
from hetsim.errors import InputError, Location, quoted, suggestion

Key = tuple[str | int, ...]
"""The way from a document's root to one of its values."""
Locator = Callable[[Key], Location | None]


def nowhere(key: Key) -> None:
    """The locator of values that came from no file."""


def below(locate: Locator, *key: str | int) -> Locator:
    """The locator of what is inside the value at a key."""
    return lambda inner: locate(key + inner)


@contextmanager
def under(locate: Locator, key: Key) -> Iterator[None]:
    """Put errors at a key. Finding its line takes time, so that waits until there is one."""
    try:
        yield
    except InputError as error:
        raise error.at(error.location or locate(key)) from None


def parsed(parse: Callable[[Any], Any]) -> PlainValidator:
    return PlainValidator(parse, json_schema_input_type=float | str)


Time = Annotated[float, parsed(units.TIME.parse)]
Size = Annotated[float, parsed(units.SIZE.parse)]
Flops = Annotated[float, parsed(units.FLOPS.parse)]
Bandwidth = Annotated[float, parsed(units.BANDWIDTH.positive)]
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value or ()),
]
AnyCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)


class Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )


M = TypeVar("M", bound=Model)


def validate(model: type[M], value: object, locate: Locator = nowhere) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as invalid:
        # A misspelt key is also a missing one; the misspelling is the cause.
        errors = invalid.errors(include_url=False)
        error = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
    key, given = error["loc"], error["input"]
    name = next((part for part in reversed(key) if isinstance(part, str)), "the document")
    if isinstance(cause := error.get("ctx", {}).get("error"), InputError):
        problem = cause
    elif error["type"] == "extra_forbidden":
        known = [field for kind in _types_at(model, key[:-1]) for field in _fields(kind)]
        problem = InputError(f"unknown key {quoted(name)}", suggestion(name, known))
    elif error["type"] == "missing":
        problem = InputError(f"the key {quoted(name)} is missing", "Add it.")
    elif error["type"] == "literal_error":
        known = [c for t in _types_at(model, key) if get_origin(t) is Literal for c in get_args(t)]
        problem = InputError(f"unknown {name} {quoted(given)}", suggestion(str(given), known))
    else:
        wanted = error["msg"].replace("Input should be", "Give").replace("a valid", "a")
        if error["type"].startswith("int_"):
            wanted = "Give a whole number, in digits"
        wanted = wanted.replace("Give greater", "Give a number greater").replace(
            "Give less", "Give a number less"
        )
        if error["type"] in ("model_type", "dict_type"):
            known = [field for kind in _types_at(model, key) for field in _fields(kind)]
            wanted = "Give keys and values" + f" ({', '.join(known)})" * bool(known)
        what = {dict: "a mapping", list: "a list", type(None): "empty"}.get(type(given))
        entry = f"an entry of {name}" if key and isinstance(key[-1], int) else name
        problem = InputError(f"{entry} cannot be {what or quoted(given)}", f"{wanted}.")
    raise problem.at(locate(key))


def _fields(kind: Any) -> dict[str, Any]:
    return kind.model_fields if isinstance(kind, type) and issubclass(kind, Model) else {}


def _types_at(model: type[Model], key: Sequence[str | int]) -> list[Any]:
    """The types that the value at `key` may have, with lists and unions opened up."""

    def opened(kind: Any) -> Iterator[Any]:
        yield kind
        for inner in get_args(kind):
            yield from opened(inner)

    kinds: list[Any] = [model]
    for part in (part for part in key if isinstance(part, str)):
        fields = [_fields(kind)[part] for kind in kinds if part in _fields(kind)]
        kinds = [kind for field in fields for kind in opened(field.annotation)]
    return kinds
