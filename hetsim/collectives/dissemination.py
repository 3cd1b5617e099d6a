"""The dissemination barrier (Hensgen, Finkel and Manber, 1988)."""

import numpy as np

from hetsim.arrays import Floats, Ints
from hetsim.collectives.plan import Op, Plan
from hetsim.platform.platform import Platform
from hetsim.traffic.streams import Streams


def dissemination(platform: Platform, op: Op, ranks: Ints) -> Plan:
    """In round k each rank sends an empty message 2^k ranks on, for ⌈log₂ n⌉ rounds."""
    shifts = [2**k for k in range((len(ranks) - 1).bit_length())]

    def chain(latency: Floats) -> Floats:
        ready = np.zeros(len(ranks))
        for shift, sent in zip(shifts, latency.reshape(len(shifts), -1), strict=True):
            ready = np.maximum(ready, np.roll(ready + sent, shift))
        return ready.max(keepdims=True)

    src = np.tile(ranks, len(shifts))
    dst = np.concatenate([np.roll(ranks, -shift) for shift in shifts])
    streams = Streams.between(platform, src, dst, np.array([0, len(src)]), chain=chain)
    return Plan("dissemination", streams, 0.0, 0.0)
