"""Plain text for the terminal."""

import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 100
FORMULA = r"^([=@\t\r]|[-+].*[^0-9.])"
"""The start of a cell that a spreadsheet would run."""


def printable(text: str) -> str:
    """Users' text, with escapes for what a terminal or a picture would act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> list[str]:
    """Aligned columns, with `<` or `>` for each in `align`. A row of one cell spans them all."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [
        max(map(len, column)) for column in zip(*(r for r in cells if len(r) > 1), strict=True)
    ]
    cells.insert(1, ["─" * width for width in widths])
    return [
        "  ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, align, widths, strict=False)).rstrip()
        for row in cells
    ]


def bullets(items: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        WIDTH, "  - ", "    ", break_long_words=False, break_on_hyphens=False
    )
    return [line for item in items for line in wrapper.wrap(printable(item))]
