"""What an algorithm is given, and what it gives back."""

from dataclasses import dataclass
from typing import Literal

from hetsim.arrays import Floats
from hetsim.traffic.streams import Streams

Op = Literal[
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "broadcast",
    "reduce",
    "all_to_all",
    "gather",
    "scatter",
    "sendrecv",
    "barrier",
]
ROOTED = ("broadcast", "reduce", "gather", "scatter")


@dataclass(frozen=True)
class Plan:
    """Streams that all start together. Sizes are fractions of the collective's size."""

    algorithm: str
    streams: Streams
    work: Floats | float
    """What each stream has to do."""
    message: float
    """The size of one message, for models whose factors depend on it."""
