"""Which algorithm runs which operation."""

from hetsim.arrays import Ints
from hetsim.collectives.direct import direct
from hetsim.collectives.dissemination import dissemination
from hetsim.collectives.plan import Op, Plan
from hetsim.collectives.ring import chain, ring
from hetsim.platform.platform import Platform

_ALGORITHMS = {
    "all_reduce": ring,
    "all_gather": ring,
    "reduce_scatter": ring,
    "broadcast": chain,
    "reduce": chain,
    "barrier": dissemination,
}


def plan(platform: Platform, op: Op, ranks: Ints) -> Plan:
    """Plan an operation on two or more hosts, of which the first is its root."""
    return _ALGORITHMS.get(op, direct)(platform, op, ranks)
