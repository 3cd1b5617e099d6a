"""Streams: messages that move in step, as the edges of a pipelined ring do.

A stream has *legs*. Each keeps messages in flight on a route, and carries a share of bytes per
byte of the stream's work. A plain transfer is a stream with one leg.
"""

from dataclasses import dataclass, replace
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
    messages: Floats
    """How many each leg keeps in flight."""
    hops: Floats | None = None
    """How often the longest chain of waits takes each leg. By default it is the slowest leg."""
    ends: tuple[Ints, Ints] | None = None
    """The hosts at the ends of each route."""
    prepaid: Floats | None = None
    """The latency of each stream that is waited for elsewhere, so that only more than it counts."""

    @classmethod
    def along(cls, routes: Routes) -> "Streams":
        """A plain transfer on each route."""
        count = len(routes.links)
        legs, ones = Ragged(np.arange(count + 1), np.arange(count, dtype=np.int32)), np.ones(count)
        return cls(routes, None, legs, ones, ones)

    @classmethod
    def between(
        cls, platform: Platform, src: Ints, dst: Ints, via: Ints | None = None
    ) -> "Streams":
        """A plain transfer for each pair of hosts."""
        routes = platform.routes(src, dst, via)
        reverse = platform.router.routes(dst, src).links if platform.model.cross_traffic else None
        return replace(cls.along(routes), reverse=reverse, ends=(src, dst))

    def __len__(self) -> int:
        return len(self.legs)

    def hosts(self) -> Ragged:
        """The hosts that each stream cannot do without."""
        if self.ends is None:
            return Ragged.empty(len(self))
        return Ragged(2 * self.legs.offsets, np.stack(self.ends, axis=1)[self.legs.values].ravel())

    def take(self, streams: Ints) -> "Streams":
        legs = Ragged(self.legs.offsets, np.arange(len(self.share))).take(streams)
        routes = self.legs.values[legs.values]
        return Streams(
            self.routes.take(routes),
            self.reverse and self.reverse.take(routes),
            Ragged(legs.offsets, np.arange(len(routes))),
            self.share[legs.values],
            self.messages[legs.values],
            None if self.hops is None else self.hops[legs.values],
            prepaid=None if self.prepaid is None else self.prepaid[streams],
        )

    def loads(self, model: NetworkModel, link_count: int, per_leg: Floats) -> tuple[Ragged, Floats]:
        """Each stream's links, with the sum of `per_leg` over the crossings of each."""
        routes, offsets, route = self.routes.links, self.legs.offsets, self.legs.values
        if self.reverse is not None:
            route = np.stack([route, route + len(routes)], axis=1).ravel()
            per_leg = np.outer(per_leg, [1, model.cross_traffic]).ravel()
            offsets = 2 * offsets
            routes = Ragged.stack([routes, self.reverse])
        first, links, total = tally(
            offsets,
            indices(route),
            floats(per_leg),
            routes.offsets,
            indices(routes.values),
            link_count,
        )
        return Ragged(first, links), total

    def terms(
        self, model: NetworkModel, links: LinkState, loads: tuple[Ragged, Floats] | None = None
    ) -> Terms:
        """Each stream's weight, bound and latency.

        A stream weighs as much on its bottleneck as the messages it keeps in flight there, and so
        takes the share that they would.
        """
        route = self.legs.values
        weight, bound, latency = (term[route] for term in self._message_terms(model, links))
        bound = self.legs.reduce(np.minimum, bound / self.share, np.inf)
        weight = weight * self.messages
        if self.hops is None:
            latency = self.legs.reduce(np.maximum, latency, 0.0)
        else:
            latency = self.legs.reduce(np.add, latency * self.hops, 0.0)
        if self.prepaid is not None:
            latency = np.maximum(latency - self.prepaid, 0.0)
        if (self.legs.lengths == 1).all():
            return Terms(weight / self.share, bound, latency)
        used, load = loads or self.loads(model, len(links.bandwidth), self.share)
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
