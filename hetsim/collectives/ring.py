"""Rings and chains: each rank passes pieces on to the next as they arrive."""

import numpy as np

from hetsim.arrays import Floats, Ints
from hetsim.collectives.plan import Op, Plan
from hetsim.platform.platform import Platform
from hetsim.traffic.streams import Streams


def ring(platform: Platform, op: Op, ranks: Ints) -> Plan:
    """All-gather and reduce-scatter take n − 1 steps of S/n on every edge; all-reduce takes both.

    The latency is that of the slowest run of so many consecutive edges. Reducing takes no time.
    (Patarasuk and Yuan, 2009.)
    """
    n = len(ranks)
    laps = 2 if op == "all_reduce" else 1

    def chain(edge: Floats) -> Floats:
        skipped = edge + np.roll(edge, 1) if laps == 2 else edge
        return np.array([laps * edge.sum() - skipped.min()])

    streams = Streams.between(platform, ranks, np.roll(ranks, -1), np.array([0, n]), chain=chain)
    return Plan("ring", streams, laps * (n - 1) / n, 1 / n)


def chain(platform: Platform, op: Op, ranks: Ints) -> Plan:
    """Broadcast and reduce pipe all of S along the ring, from or to its first rank."""
    order = ranks if op == "broadcast" else np.roll(ranks, -1)
    offsets = np.array([0, len(ranks) - 1])
    streams = Streams.between(
        platform, order[:-1], order[1:], offsets, chain=lambda edge: edge.sum(keepdims=True)
    )
    return Plan("chain", streams, 1.0, 1.0)
