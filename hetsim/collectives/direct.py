"""Operations in which each piece goes straight to its target."""

import numpy as np

from hetsim.arrays import Ints
from hetsim.collectives.plan import Op, Plan
from hetsim.errors import InputError
from hetsim.platform.platform import Platform
from hetsim.traffic.streams import Streams

MAX_PAIRS = 20_000_000


def direct(platform: Platform, op: Op, ranks: Ints) -> Plan:
    """S/n between the first rank and each other, or between every pair; sendrecv shifts S by one.

    A rank's own share stays where it is, at no cost. All-to-all is one stream per sender.
    """
    n = len(ranks)
    if op == "sendrecv":
        return Plan("direct", Streams.between(platform, ranks, np.roll(ranks, -1)), 1.0, 1.0)
    if op == "all_to_all":
        if n * n > MAX_PAIRS:
            raise InputError(f"an all-to-all of {n:,} ranks is too large", "Use at most 4,096.")
        others = (np.arange(n)[:, None] + np.arange(1, n)) % n
        src, dst = np.repeat(ranks, n - 1), ranks[others.ravel()]
        streams = Streams.between(platform, src, dst, np.arange(n + 1) * (n - 1))
    else:
        ends = np.full(n - 1, ranks[0]), ranks[1:]
        streams = Streams.between(platform, *(ends if op == "scatter" else ends[::-1]))
    return Plan("direct", streams, 1 / n, 1 / n)
