"""What all pictures share."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hetsim import files
from hetsim.errors import InputError, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, RED, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
)
_UNDATED: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
_STYLE: Any = {
    "text.parse_math": False,
    "svg.hashsalt": "hetsim",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
}


def picture_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _UNDATED:
        raise InputError(f"cannot draw {quoted(Path(path).name)}", "End it in .png, .svg or .pdf.")
    return suffix


@contextmanager
def figure(path: str | os.PathLike[str], width: float, height: float) -> Iterator["Figure"]:
    """A figure that is saved when the block ends, the same bytes every time."""
    import matplotlib
    from matplotlib.figure import Figure

    kind = picture_format(path)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawing = Figure((width, height), dpi=150, layout="constrained")
        yield drawing
        with files.replacing(path) as file:
            drawing.savefig(file, format=kind, metadata=_UNDATED[kind])
