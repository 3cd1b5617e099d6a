"""Every error that hetsim raises on purpose."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self


class Location(NamedTuple):
    source: Path | str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else str(self.source)


class HetsimError(Exception):
    """The base of hetsim's errors."""


class InputError(HetsimError, ValueError):
    """Bad input: where it is, what is wrong and what to do about it."""

    def __init__(self, cause: str, remedy: str = "", location: Location | None = None) -> None:
        super().__init__(cause, remedy, location)
        self.cause, self.remedy, self.location = cause, remedy, location

    def at(self, location: Location | None) -> Self:
        """Say where the error is, unless something closer to it already has."""
        self.location = self.location or location
        return self

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"{place}{self.cause}{'.' * (not self.cause.endswith('?'))} {self.remedy}".rstrip()


class ItemError(InputError):
    """Bad input in one item of a batch. The caller knows where that item came from."""

    def __init__(self, item: int, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.args = (item, cause, remedy)
        self.item = item


class SimulationError(HetsimError):
    """A simulation that cannot finish."""


@contextmanager
def located(location: Location | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.at(location) from None


def quoted(text: object) -> str:
    """Users' text as it appears in a message: on one line, and not too long."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Collection[object], most: int = 12, count: int = 0) -> str:
    shown = ", ".join(map(str, islice(names, most)))
    more = max(count, len(names)) - most
    return shown + (f" and {more:,} more" if more > 0 else "")


def closest(name: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {other.casefold(): other for other in known}
    name = name.casefold()[:200]
    if name in folded:
        return folded[name]
    matches = get_close_matches(name, list(islice(folded, 20_000)), 1, cutoff)
    return folded[matches[0]] if matches else None


def suggestion(name: str, known: Collection[str], count: int = 0) -> str:
    """`known` may be only the first of `count` names."""
    if match := closest(name, known):
        return f"Did you mean {quoted(match)}?"
    return f"Choose from {listing(known, count=count)}." if known else ""


def unknown(what: str, name: str, known: Collection[str]) -> InputError:
    return InputError(f"unknown {what} {quoted(name)}", suggestion(name, known))
