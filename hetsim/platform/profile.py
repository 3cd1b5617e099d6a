"""A property of a link or host that changes with time."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal

Property = Literal["bandwidth", "latency", "link state", "speed", "host state"]
OF_HOSTS = ("speed", "host state")
STALLED, REROUTED = -math.inf, math.inf
"""States in which work waits, or takes spare links. In the state 0 it fails; in others it runs."""


@dataclass(frozen=True)
class Profile:
    """Each value holds from its date on. With a period, the dates repeat for ever."""

    dates: tuple[float, ...]
    values: tuple[float, ...]
    period: float = 0.0
    initial: float | None = None
    """The value before the first date; None leaves the platform's own."""

    def at(self, time: float) -> tuple[float | None, float]:
        """The value at `time`, and when the next one comes."""
        count = len(self.dates)
        # Start a cycle early, so that the division's rounding cannot skip a date.
        cycle = max(int(time / self.period) - 1, 0) if self.period else 0
        while True:
            origin = cycle * self.period
            passed = bisect_right(self.dates, time, key=origin.__add__ if origin else None)
            if passed < count:
                value = self.values[passed - 1] if passed or cycle else self.initial
                return value, origin + self.dates[passed]
            if not self.period or origin + self.period == origin:
                return self.values[-1], math.inf
            cycle += 1
