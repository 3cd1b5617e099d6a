"""Streams: messages that move in step, as the edges of a pipelined ring do.

A stream has *legs*. Each keeps one message in flight on a route, and carries a share of bytes per
byte of the stream's work. A plain transfer is a stream with one leg.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetsim.arrays import Flags, Floats, Ints, Ragged, floats, indices
from hetsim.platform.model import NetworkModel
from hetsim.platform.platform import Platform, Routes
from hetsim.traffic.tally import tally


class LinkState(NamedTuple):
    bandwidth: Floats
    latency: Floats
    fatpipe: Flags


class Terms(NamedTuple):
    weight: Floats
    bound: Floats
    latency: Floats


@dataclass(frozen=True)
class Streams:
    routes: Routes
    reverse: Ragged | None
    """The way back of each route, where the model loads it."""
    legs: Ragged
    """For each stream, the route of each leg."""
    share: Floats
    chain: Callable[[Floats], Floats] | None = None
    """From each leg's latency to each stream's. By default, its slowest leg's."""
    ends: tuple[Ints, Ints] | None = None
    """The hosts at the ends of each route."""

    @classmethod
    def between(
        cls,
        platform: Platform,
        src: Ints,
        dst: Ints,
        offsets: Ints | None = None,
        share: Floats | float = 1.0,
        chain: Callable[[Floats], Floats] | None = None,
        lane: Ints | None = None,
    ) -> "Streams":
        """A leg for each pair of hosts. `offsets` groups them; by default each is a stream."""
        routes = platform.routes(src, dst, lane)
        reverse = platform.router.routes(dst, src).links if platform.model.cross_traffic else None
        offsets = np.arange(len(src) + 1) if offsets is None else offsets
        legs = Ragged(offsets, np.arange(len(src), dtype=np.int32))
        return cls(routes, reverse, legs, np.broadcast_to(share, len(src)), chain, (src, dst))

    def __len__(self) -> int:
        return len(self.legs)

    def hosts(self) -> Ragged:
        """The hosts that each stream cannot do without."""
        if self.ends is None:
            return Ragged.empty(len(self))
        return Ragged(2 * self.legs.offsets, np.stack(self.ends, axis=1)[self.legs.values].ravel())

    def take(self, streams: Ints) -> "Streams":
        """Some of the streams, which must have no `chain`."""
        legs = Ragged(self.legs.offsets, np.arange(len(self.share))).take(streams)
        routes = self.legs.values[legs.values]
        return Streams(
            self.routes.take(routes),
            self.reverse and self.reverse.take(routes),
            Ragged(legs.offsets, np.arange(len(routes))),
            self.share[legs.values],
        )

    def loads(self, model: NetworkModel, link_count: int, per_leg: Floats) -> tuple[Ragged, Floats]:
        """Each stream's links, with the sum of `per_leg` over the crossings of each."""
        routes, offsets, route = self.routes.links, self.legs.offsets, self.legs.values
        if self.reverse is not None:
            route = np.stack([route, route + len(routes)], axis=1).ravel()
            per_leg = np.outer(per_leg, [1, model.cross_traffic]).ravel()
            offsets = 2 * offsets
            routes = Ragged(
                np.append(routes.offsets, self.reverse.offsets[1:] + routes.offsets[-1]),
                np.append(routes.values, self.reverse.values),
            )
        first, links, total = tally(
            offsets,
            indices(route),
            floats(per_leg),
            routes.offsets,
            indices(routes.values),
            link_count,
        )
        return Ragged(first, links), total

    def terms(self, model: NetworkModel, links: LinkState) -> Terms:
        """Each stream's weight, bound and latency.

        A stream weighs as much on its bottleneck as the messages it keeps in flight there, and so
        takes the share that they would.
        """
        route = self.legs.values
        weight, bound, latency = (term[route] for term in self._message_terms(model, links))
        bound = self.legs.reduce(np.minimum, bound / self.share, np.inf)
        latency = self.chain(latency) if self.chain else self.legs.reduce(np.maximum, latency, 0.0)
        if (self.legs.lengths == 1).all():
            return Terms(weight / self.share, bound, latency)
        used, load = self.loads(model, len(links.bandwidth), self.share)
        _, in_flight = self.loads(model, len(links.bandwidth), weight)
        with np.errstate(divide="ignore"):
            strain = np.where(links.fatpipe[used.values], 0.0, load / links.bandwidth[used.values])
        worst = strain == np.repeat(used.reduce(np.maximum, strain, 0.0), used.lengths)
        weight = used.where(worst).reduce(np.maximum, (in_flight / load)[worst], 1.0)
        return Terms(weight, bound, latency)

    def _message_terms(self, model: NetworkModel, links: LinkState) -> Terms:
        """SimGrid's terms for one message on each route: see `NetworkModel`."""
        routes = self.routes.links
        latency = self.routes.latency(links.latency)
        weight, bound = np.ones(len(routes)), np.full(len(routes), np.inf)
        with np.errstate(divide="ignore"):
            if not model.equal_shares and any(model.latency_factor.values):
                penalty = latency
                if model.weight_s:
                    slowness = model.weight_s / links.bandwidth[routes.values]
                    penalty = latency + routes.reduce(np.add, slowness, 0.0)
                weight = np.where((latency > 0) & (penalty < np.inf), 1 / penalty, 1.0)
            if model.tcp_gamma:
                bound = model.tcp_gamma / (2 * latency)
        for way, load in ((routes, 1.0), (self.reverse, model.cross_traffic)):
            if way is not None and (fat := links.fatpipe[way.values]).any():
                widths = links.bandwidth[way.values[fat]] / load
                bound = np.minimum(bound, way.where(fat).reduce(np.minimum, widths, np.inf))
        return Terms(weight, bound, latency)
