"""Channels: orders of all the ranks, each carrying a share of the data."""

from dataclasses import dataclass

import numpy as np

from hetsim.arrays import Floats, Ints, offsets_of
from hetsim.collectives.communicator import Communicator
from hetsim.collectives.packing import Ring, pack

_MOST_CHANNELS = 64


@dataclass(frozen=True)
class Channels:
    """A row per channel. Each lists island after island, from its entry GPU to its exit."""

    order: Ints
    lane: Ints
    """A column per island: the lane by which the channel enters it."""
    share: Floats
    starts: Ints
    """Where each island begins in an order, and where the last ends."""
    bandwidth: float = np.inf
    """The sum of the channels' rates on idle links."""
    messages_per_share: float = 1.0
    """Channels that together fill a link keep about one message in flight on it."""
    cross_rail: bool = False

    @property
    def messages(self) -> Floats:
        return self.share * self.messages_per_share


def plan_channels(comm: Communicator, closed: bool = False) -> Channels:
    """With `closed`, each island's part is a ring of its own and no NIC counts.

    Only GPUs are reordered: other hosts make one channel, in the order given.
    """
    starts, placement = offsets_of(np.bincount(comm.island)), comm.placement
    if placement is None:
        return Channels(
            np.arange(len(comm))[None], np.zeros((1, comm.islands), int), np.ones(1), starts
        )
    packed = [_pack_island(comm, kind[0], closed or comm.islands == 1) for kind in placement.kinds]
    totals = [sum(ring.rate for ring in rings) for rings, _ in packed]

    # Unlike islands split the data differently; a channel is a slice on which none changes ring.
    ends = [
        np.cumsum([r.rate for r in rings]) / total
        for (rings, _), total in zip(packed, totals, strict=True)
    ]
    cuts = np.unique(np.round(np.concatenate([[0], *ends]), 9))
    if len(cuts) > _MOST_CHANNELS + 1 and len(packed) > 1:
        cuts = np.linspace(0, 1, _MOST_CHANNELS + 1)
    order = np.empty((len(cuts) - 1, len(comm)), np.int32)
    lane = np.empty((len(order), comm.islands), np.int32)
    for kind, (rings, _), end in zip(placement.kinds, packed, ends, strict=True):
        islands = comm.island[kind[:, 0]]
        places = starts[islands, None] + np.arange(kind.shape[1])
        for channel, number in enumerate(np.searchsorted(end, (cuts[1:] + cuts[:-1]) / 2)):
            order[channel, places] = kind[:, rings[number].order]
            lane[channel, islands] = rings[number].lane
    width = min(ring.width for rings, _ in packed for ring in rings)
    cross_rail = any(crosses for _, crosses in packed)
    return Channels(
        order, lane, np.diff(cuts), starts, min(totals), max(min(totals) / width, 1), cross_rail
    )


def _pack_island(comm: Communicator, ranks: Ints, closed: bool) -> tuple[list[Ring], bool]:
    """An island's rings, and whether any leaves on another rail than it came in by."""
    assert comm.placement
    count, hosts, links = len(ranks), comm.hosts[ranks], comm.platform.links
    if closed and count == 1:
        return [Ring((0,), 0, 1e30, 1e30)], False
    src, dst = np.repeat(hosts, count), np.tile(hosts, count)
    inside = comm.platform.router.routes(src, dst).links
    closing, on_rail = (None, None) if closed else comm.placement.through_network(ranks)
    # Like the libraries, take worse kinds of path only if the better ones make no ring.
    fast = comm.on_gpu_links(inside)
    relayed = inside.reduce(np.add, 1 * links.of_kind("nvlink")[inside.values], 0) > 1
    for usable in (fast & ~relayed, fast, inside.lengths > 0):
        allowed = (usable & (src != dst)).reshape(count, count)
        if rings := pack(inside, allowed, closing, links.bandwidth):
            stay = (on_rail is None or on_rail[r.lane, r.order[-1], r.order[0]] for r in rings)
            return rings, not all(stay)
    comm.platform.routes(src[src != dst], dst[src != dst])
    raise AssertionError("GPUs that all reach each other make a ring")
